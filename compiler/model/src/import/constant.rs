//! Constants of the source model: weights, biases and the numbers of shape arithmetic.

use super::{Lowered, Lowering, View};
use crate::layout::{Layout, in_order};
use crate::{Array, Data, Element, Quantization, Shape, limits};
use std::rc::Rc;

/// What a constant's integers stand for: one scale and zero point, or one for each position of `axis`.
#[derive(Clone)]
pub struct Scaling {
    pub scales: Vec<f32>,
    /// In the constant's own type.
    pub zero_points: Vec<i64>,
    pub axis: usize,
}

impl Scaling {
    pub fn is_per_tensor(&self) -> bool {
        self.scales.len() == 1 && self.zero_points.len() <= 1
    }

    /// The scale and zero point at a position of the axis.
    pub fn at(&self, position: usize) -> (f32, i64) {
        let zero_point = self.zero_points.get(position).or(self.zero_points.first());
        (*self.scales.get(position).unwrap_or(&self.scales[0]), zero_point.copied().unwrap_or(0))
    }

    pub fn check(&self, dims: &[usize]) -> Lowered<()> {
        let fits = |count: usize| count == 1 || count > 0 && dims.get(self.axis) == Some(&count);
        let valid = fits(self.scales.len()) && fits(self.zero_points.len().max(1));
        ensure!(valid, "it needs one scale and zero point for a whole tensor, or for each output channel");
        Ok(())
    }

    /// The quantisation of an activation of type `element`.
    pub fn quantization(&self, element: Element) -> Lowered<Quantization> {
        ensure!(self.is_per_tensor(), "an activation has {} scales and needs one", self.scales.len());
        let (scale, zero_point) = self.at(0);
        let shifted =
            element.to_graph(zero_point).ok_or(format!("the zero point {zero_point} is not {element}"))?;
        let quantization = Quantization::new(scale, shifted);
        quantization.check()?;
        Ok(quantization)
    }
}

#[derive(Clone)]
pub struct Constant {
    pub array: Rc<Array>,
    pub scaling: Option<Rc<Scaling>>,
}

/// A layer's weights in the graph's form.
pub struct Filters {
    /// Output channels first, and the others as [`Conv::weights`](crate::Conv::weights) has them.
    pub dims: Vec<usize>,
    pub weights: Vec<i16>,
    pub scales: Vec<f32>,
    pub bias: Vec<i32>,
}

impl Constant {
    pub fn plain(dims: Vec<usize>, data: Data) -> Self {
        Self { array: Rc::new(Array::new(dims, data)), scaling: None }
    }

    pub fn element(&self) -> Lowered<Element> {
        match self.array.data {
            Data::Int8(_) => Ok(Element::Int8),
            Data::Uint8(_) => Ok(Element::Uint8),
            _ => Err("it has a constant operand that is not quantised to 8 bits".into()),
        }
    }

    /// A short list of integers, such as a shape.
    pub fn integers(&self) -> Lowered<Vec<i64>> {
        limits::OPERANDS.check(self.array.len())?;
        Ok(self.array.to_integers())
    }

    /// Its only value, dequantised if it has a scale.
    pub fn scalar(&self) -> Lowered<f32> {
        ensure!(self.array.len() == 1, "it has a constant of {} values where it needs one", self.array.len());
        let value = self.array.get(0) as f32;
        Ok(self
            .scaling
            .as_ref()
            .map(|scaling| scaling.at(0))
            .map_or(value, |(scale, zero)| (value - zero as f32) * scale))
    }

    fn scaled(&self) -> Lowered<(Element, &Scaling)> {
        Ok((self.element()?, self.scaling.as_ref().ok_or("it has a constant operand without a scale")?))
    }

    /// The values with 128 taken from uint8 ones.
    fn stored(&self) -> Vec<i8> {
        match &self.array.data {
            Data::Int8(values) => values.clone(),
            Data::Uint8(values) => values.iter().map(|&value| (value ^ 0x80) as i8).collect(),
            _ => Vec::new(),
        }
    }
}

impl Lowering {
    /// `weights` with their axes in `order`, which begins with the output channels. The biases are zero.
    pub fn filters(&mut self, weights: &Constant, order: &[usize]) -> Lowered<Filters> {
        let (element, scaling) = weights.scaled()?;
        let dims = &weights.array.dims;
        ensure!(dims.len() == order.len(), "its weights have {} axes and need {}", dims.len(), order.len());
        ensure!(weights.array.len() > 0, "its weights are empty");
        scaling.check(dims)?;
        ensure!(
            scaling.is_per_tensor() || scaling.axis == order[0],
            "its weight scales are not per output channel"
        );
        self.charge(weights.array.len())?;

        let outputs = dims[order[0]];
        let stored = Layout::seen_in(dims, order).gather(&weights.stored());
        let mut centred = Vec::with_capacity(stored.len());
        for (output, filter) in stored.chunks(stored.len() / outputs).enumerate() {
            let zero =
                element.to_graph(scaling.at(output).1).ok_or("a weight's zero point is out of range")?;
            centred.extend(filter.iter().map(|&weight| i16::from(weight) - i16::from(zero)));
        }
        Ok(Filters {
            dims: order.iter().map(|&axis| dims[axis]).collect(),
            weights: centred,
            scales: (0..outputs).map(|output| scaling.at(output).0).collect(),
            bias: vec![0; outputs],
        })
    }

    /// A quantised constant as an operand of the graph.
    pub fn constant_view(&mut self, constant: &Constant) -> Lowered<View> {
        let (element, scaling) = constant.scaled()?;
        let (dims, shape) = (&constant.array.dims, Shape::new(1, 1, constant.array.len()));
        let tensor = self.constant(shape, scaling.quantization(element)?, constant.stored())?;
        Ok(View::new(tensor, dims.clone(), in_order(dims.len())))
    }
}

impl Filters {
    /// Takes integer biases, whose scale is that of the products whatever the file says.
    pub fn set_bias(&mut self, bias: &[i64]) -> Lowered<()> {
        let outputs = self.bias.len();
        ensure!([1, outputs].contains(&bias.len()), "it has {} biases for {outputs} outputs", bias.len());
        for (slot, &value) in self.bias.iter_mut().zip(bias.iter().cycle()) {
            *slot = value.try_into().map_err(|_| "a bias needs more than 32 bits")?;
        }
        Ok(())
    }
}
