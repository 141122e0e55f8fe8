//! ONNX's Resize, and the older Upsample.

use super::Call;
use super::proto::Kind;
use crate::import::upsampling::{Interpolation, Ties};
use crate::import::{Lowered, Value, sizes};
use crate::limits;

const TRANSFORMS: [&str; 5] =
    ["half_pixel", "pytorch_half_pixel", "tf_half_pixel_for_nn", "asymmetric", "align_corners"];

/// How one axis changes.
#[derive(Clone, Copy)]
struct Stretch {
    from: usize,
    to: usize,
    scale: f32,
    transform: &'static str,
}

impl Stretch {
    /// Where an output lies in the input, in the runtime's own float32 steps.
    fn source(self, position: usize) -> f32 {
        let (x, from, to) = (position as f32, self.from as f32, self.to as f32);
        match self.transform {
            "pytorch_half_pixel" | "align_corners" if self.to == 1 => 0.0,
            "half_pixel" | "pytorch_half_pixel" => (x + 0.5) / self.scale - 0.5,
            "tf_half_pixel_for_nn" => (x + 0.5) / self.scale,
            "asymmetric" => x / self.scale,
            _ => x * (from - 1.0) / (to - 1.0),
        }
    }

    /// The same as a fraction.
    fn interpolation(self) -> Lowered<Interpolation> {
        let (from, to) = (self.from as i64, self.to as i64);
        let is_ratio = self.scale == to as f32 / from as f32;
        let (step, start, denominator) = match self.transform {
            _ if self.scale == 1.0 => (1, 0, 1),
            "align_corners" => (from - 1, 0, (to - 1).max(1)),
            "half_pixel" | "pytorch_half_pixel" if is_ratio && to > 1 => (2 * from, from - to, 2 * to),
            "asymmetric" if is_ratio => (from, 0, to),
            _ => return Err("bilinear resizing is supported only by whole factors".into()),
        };
        Ok(Interpolation { outputs: self.to, step, start, denominator })
    }
}

fn stretches(call: &Call, from: &[usize], is_old: bool) -> Lowered<Vec<Stretch>> {
    let transform =
        if is_old { "asymmetric" } else { call.choice("coordinate_transformation_mode", &TRANSFORMS)? };
    let mut stretches: Vec<_> =
        from.iter().map(|&size| Stretch { from: size, to: size, scale: 1.0, transform }).collect();
    let position = if is_old { 1 } else { 2 };
    let scales = match call.attribute("scales", Kind::Floats) {
        Some(attribute) => attribute.floats.clone(),
        None if call.has_input(position) => {
            call.value(position)?.numbers().ok_or("its scales must be constant")?.to_floats()
        }
        None => Vec::new(),
    };
    let given = if call.has_input(3) { sizes(&call.constant(3, "sizes")?.integers()?)? } else { Vec::new() };
    ensure!(scales.is_empty() != given.is_empty(), "it needs either scales or sizes");
    let (count, axes) = (scales.len() + given.len(), call.ints("axes")?);
    limits::RANK.check(count)?;
    ensure!(axes.is_some() || count == from.len(), "it needs a scale or a size for each axis");
    for (entry, axis) in call.axes(axes, count, from.len())?.into_iter().enumerate() {
        let stretch = &mut stretches[axis];
        (stretch.to, stretch.scale) = match given.get(entry) {
            Some(&size) => (size, size as f32 / stretch.from as f32),
            None => ((stretch.from as f32 * scales[entry]) as usize, scales[entry]),
        };
        limits::TENSOR_VALUES.check(stretch.to)?;
    }
    Ok(stretches)
}

pub(super) fn resize(call: &mut Call) -> Lowered<Vec<Value>> {
    let (mode, is_old) =
        (call.choice("mode", &["nearest", "linear"])?, call.name == "Upsample" || call.opset() < 11);
    call.choice("keep_aspect_ratio_policy", &["stretch"])?;
    let rounding =
        call.choice("nearest_mode", &["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])?;
    // These serve only the cubic mode and cropping, which are refused.
    call.ignore(&["cubic_coeff_a", "extrapolation_value"]);
    if !is_old {
        call.ignore_input(1);
    }
    let input = call.signal(0)?;
    let stretches = stretches(call, &input.on_npu()?.dims, is_old)?;
    // ONNX Runtime copies a tensor that keeps its shape, whatever the scales are.
    if stretches.iter().all(|stretch| stretch.from == stretch.to) {
        return Ok(vec![input.into()]);
    }
    if mode == "linear" {
        return bilinear(call, &stretches);
    }
    let source = |axis: usize, position: usize| {
        let (at, scale) = (stretches[axis].source(position), stretches[axis].scale);
        let is_tie = (at.fract() - 0.5).abs() <= 1e-6;
        (match rounding {
            _ if scale == 1.0 => position as f32,
            _ if is_old && scale < 1.0 => at.ceil(),
            _ if is_old => at.floor(),
            "floor" => at.floor(),
            "ceil" => at.ceil(),
            "round_prefer_floor" if is_tie => at.floor(),
            _ if is_tie => at.ceil(),
            _ => at.round(),
        }) as usize
    };
    let dims = stretches.iter().map(|stretch| stretch.to).collect();
    Ok(vec![input.moved(call.net().resize(&input.view, dims, source)?).into()])
}

fn bilinear(call: &mut Call, stretches: &[Stretch]) -> Lowered<Vec<Value>> {
    let kept = |axis: usize| stretches[axis].scale == 1.0;
    let (channels_first, spatial) = match stretches.len() {
        4 if kept(0) && kept(1) => (true, [2, 3]),
        4 if kept(0) && kept(3) => (false, [1, 2]),
        3 if kept(0) && kept(1) => (true, [0, 2]),
        _ => return Err("it must resize only the rows and columns of one image".into()),
    };
    let axes = [stretches[spatial[0]].interpolation()?, stretches[spatial[1]].interpolation()?];
    let (to, input) = (call.target()?.quantization, call.operand(0)?);
    let net = call.net();
    net.log.mark_float();
    let image = net.image(&input, channels_first)?;
    let view = net.bilinear(image, axes, Ties::ToEven(to))?;
    call.gives(view)
}
