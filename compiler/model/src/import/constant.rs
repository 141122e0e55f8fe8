//! Constants of the source model: weights, biases and the numbers of shape arithmetic.

use super::{Lowered, Lowering, View};
use crate::layout::{Layout, in_order, inverse};
use crate::{Array, Data, DataType, Element, Quantization, Shape, limits};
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

    pub fn is_symmetric(&self) -> bool {
        self.zero_points.iter().all(|&zero_point| zero_point == 0)
    }

    /// The scale and zero point of the value at a row-major `index` of an array of `dims`.
    pub fn of_value(&self, dims: &[usize], index: usize) -> (f32, i64) {
        let inner: usize = dims.iter().skip(self.axis + 1).product();
        self.at(index / inner % dims.get(self.axis).unwrap_or(&1))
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

/// Its fields are private, so that no operator can use the values and overlook the scales.
#[derive(Clone)]
pub struct Constant {
    array: Rc<Array>,
    scaling: Option<Rc<Scaling>>,
}

/// A layer's weights in the graph's form.
#[derive(Clone)]
pub struct Filters {
    /// Output channels first, and the others as [`Conv::weights`](crate::Conv::weights) has them.
    pub dims: Vec<usize>,
    pub weights: Vec<i16>,
    pub scales: Vec<f32>,
    pub bias: Vec<i64>,
    pub bias_fraction_bits: u32,
}

/// The furthest, in output steps, that a runtime's reading of a bias may be from the format's.
const MOST_BIAS_DISAGREEMENT: f64 = 1.0;

impl Constant {
    pub fn plain(dims: Vec<usize>, data: Data) -> Self {
        Self { array: Rc::new(Array::new(dims, data)), scaling: None }
    }

    /// The same integers, standing for reals.
    pub fn with_scaling(self, scaling: Scaling) -> Lowered<Self> {
        ensure!(
            self.scaling.is_none() && !self.array.is_float(),
            "it dequantises a constant that is not an integer"
        );
        scaling.check(self.dims())?;
        Ok(Self { scaling: Some(Rc::new(scaling)), ..self })
    }

    pub fn dims(&self) -> &[usize] {
        &self.array.dims
    }

    pub fn count(&self) -> usize {
        self.array.len()
    }

    /// The type that its values are stored in.
    pub fn type_name(&self) -> &'static str {
        self.array.data.type_name()
    }

    pub fn scaling(&self) -> Option<&Scaling> {
        self.scaling.as_deref()
    }

    /// The values of a constant that is not quantised.
    pub fn unscaled(&self) -> Lowered<&Array> {
        ensure!(self.scaling.is_none(), "it has a quantised constant where it needs plain numbers");
        Ok(&self.array)
    }

    /// What each value stands for, dequantised as ONNX Runtime does.
    pub fn reals(&self) -> Vec<f32> {
        let Some(scaling) = &self.scaling else { return self.array.to_floats() };
        let real = |(index, value): (usize, f64)| {
            let (scale, zero_point) = scaling.of_value(self.dims(), index);
            (value - zero_point as f64) as f32 * scale
        };
        self.array.values().enumerate().map(real).collect()
    }

    /// A constant made from these values, which must then share one scale.
    pub fn rearranged(&self, make: impl FnOnce(&Array) -> Array) -> Lowered<Self> {
        let per_tensor = self.scaling.as_ref().is_none_or(|scaling| scaling.is_per_tensor());
        ensure!(
            per_tensor,
            "it rearranges a constant with a scale for each channel; fold that into the model"
        );
        Ok(Self { array: Rc::new(make(&self.array)), scaling: self.scaling.clone() })
    }

    pub fn transposed(&self, order: &[usize]) -> Self {
        let follow = |old: &Rc<Scaling>| {
            Rc::new(Scaling {
                axis: inverse(order).get(old.axis).copied().unwrap_or(0),
                ..Scaling::clone(old)
            })
        };
        Self { array: Rc::new(self.array.transposed(order)), scaling: self.scaling.as_ref().map(follow) }
    }

    pub fn element(&self) -> Lowered<Element> {
        match self.array.data {
            Data::Int8(_) => Ok(Element::Int8),
            Data::Uint8(_) => Ok(Element::Uint8),
            Data::Int16(_) => Ok(Element::Int16),
            Data::Uint16(_) => Ok(Element::Uint16),
            _ => Err("it has a constant operand that is not quantised to 8 or 16 bits".into()),
        }
    }

    /// A short list of integers, such as a shape.
    pub fn integers(&self) -> Lowered<Vec<i64>> {
        limits::LIST.check(self.count())?;
        ensure!(!self.array.is_float(), "it has floats where it needs integers");
        Ok(self.unscaled()?.to_integers())
    }

    /// Its only value, dequantised if it has a scale.
    pub fn scalar(&self) -> Lowered<f32> {
        ensure!(self.count() == 1, "it has a constant of {} values where it needs one", self.count());
        Ok(self.reals()[0])
    }

    /// The integers of a bias, as a runtime adds them to its sums whatever scale the file gives them.
    pub fn raw_bias(&self) -> Lowered<Vec<i64>> {
        let found = self.type_name();
        ensure!(["int32", "int64"].contains(&found), "its bias is {found} and must be int32 or int64");
        let centred = self.scaling.as_ref().is_none_or(|scaling| scaling.is_symmetric());
        ensure!(centred, "its bias has a zero point, which the format does not allow");
        Ok(self.array.to_integers())
    }

    fn scaled(&self) -> Lowered<(Element, &Scaling)> {
        Ok((self.element()?, self.scaling.as_ref().ok_or("it has a constant operand without a scale")?))
    }

    /// Quantised values as the graph has them, which are signed.
    pub fn stored(&self) -> Vec<i16> {
        match &self.array.data {
            Data::Int8(values) => values.iter().map(|&value| value.into()).collect(),
            Data::Uint8(values) => values.iter().map(|&value| i16::from(value) - 128).collect(),
            Data::Int16(values) => values.clone(),
            Data::Uint16(values) => values.iter().map(|&value| (value ^ 0x8000).cast_signed()).collect(),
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
            ensure!(zero == 0 || !element.is_wide(), "its 16-bit weights are not symmetric");
            centred.extend(filter.iter().map(|&weight| weight - zero));
        }
        Ok(Filters {
            dims: order.iter().map(|&axis| dims[axis]).collect(),
            weights: centred,
            scales: (0..outputs).map(|output| scaling.at(output).0).collect(),
            bias: vec![0; outputs],
            bias_fraction_bits: 0,
        })
    }

    /// A quantised constant as an operand of the graph.
    pub fn constant_view(&mut self, constant: &Constant) -> Lowered<View> {
        let (element, scaling) = constant.scaled()?;
        self.stored_constant(
            constant.dims(),
            element.data_type(),
            scaling.quantization(element)?,
            constant.stored(),
        )
    }

    /// Row-major stored values as an operand of the graph.
    pub fn stored_constant(
        &mut self,
        dims: &[usize],
        data_type: DataType,
        quantization: Quantization,
        values: Vec<i16>,
    ) -> Lowered<View> {
        let tensor = self.constant(Shape::new(1, 1, values.len()), data_type, quantization, values)?;
        Ok(View::new(tensor, dims.to_vec(), in_order(dims.len())))
    }
}

impl Filters {
    /// Takes `raw` as the biases, in units of one product. `declared` is what the file says that they stand for,
    /// if it does, and has to be nearly the same.
    pub fn set_bias(&mut self, raw: &[i64], declared: Option<&[f32]>, scales: [f32; 2]) -> Lowered<()> {
        let (outputs, [input, output]) = (self.bias.len(), scales.map(f64::from));
        ensure!([1, outputs].contains(&raw.len()), "it has {} biases for {outputs} outputs", raw.len());
        for (channel, (slot, &scale)) in self.bias.iter_mut().zip(&self.scales).enumerate() {
            let value = raw[channel % raw.len()];
            let used = value as f64 * input * f64::from(scale) / output;
            let meant = declared.map_or(used, |reals| f64::from(reals[channel % reals.len()]) / output);
            // A bias far beyond the output's range has the rounding error of its size.
            let allowed = MOST_BIAS_DISAGREEMENT + meant.abs() * 1e-5;
            ensure!(
                (used - meant).abs() <= allowed,
                "its bias's scale is not the product of its input's and its weights', as the runtime assumes"
            );
            *slot = value;
        }
        Ok(())
    }
}
