//! The attributes that say how a convolution's or a pool's kernel moves.

use super::Call;
use crate::Window;
use crate::import::layers::{Image, Padding};
use crate::import::{Lowered, View, sizes};

impl Call<'_, '_> {
    /// Rows and columns from an attribute with so many `axes`. One number is for the columns of a single row.
    pub fn pair(&self, name: &'static str, axes: usize, default: usize) -> Lowered<[usize; 2]> {
        match sizes(&self.ints(name)?.unwrap_or_default())?[..] {
            [] => Ok([default; 2]),
            [columns] if axes == 1 => Ok([default, columns]),
            [rows, columns] if axes == 2 => Ok([rows, columns]),
            _ => Err(format!("its {name} must have an entry for each of one or two spatial axes").into()),
        }
    }

    /// The window without its padding, and how to pad.
    pub fn window(&self, kernel: [usize; 2], axes: usize) -> Lowered<(Window, Padding)> {
        let (stride, dilation) = (self.pair("strides", axes, 1)?, self.pair("dilations", axes, 1)?);
        let sizes = match sizes(&self.ints("pads")?.unwrap_or_default())?[..] {
            [] => [[0; 2]; 2],
            [left, right] if axes == 1 => [[0; 2], [left, right]],
            [top, left, bottom, right] if axes == 2 => [[top, bottom], [left, right]],
            _ => return Err("its pads must have two entries for each of one or two spatial axes".into()),
        };
        let ceil = self.name.ends_with("Pool") && self.flag("ceil_mode", false)?;
        let auto_pad = self.choice("auto_pad", &["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])?;
        ensure!(auto_pad == "NOTSET" || sizes == [[0; 2]; 2], "it has both pads and auto_pad");
        let padding = match auto_pad {
            "SAME_UPPER" | "SAME_LOWER" => Padding::Same { before: auto_pad == "SAME_LOWER" },
            _ => Padding::Explicit { sizes, ceil },
        };
        let agreed = auto_pad == "NOTSET" || !ceil && (auto_pad == "VALID" || dilation == [1; 2]);
        ensure!(
            agreed,
            "ONNX Runtime and the specification differ on auto_pad with ceil_mode or dilations; give pads"
        );
        Ok((Window { kernel, stride, dilation, padding: [0; 2] }, padding))
    }

    /// Only ONNX Runtime's own operators can have their channels last.
    pub fn channels_first(&self) -> Lowered<bool> {
        Ok(self.packed_target().is_none() || !self.flag("channels_last", false)?)
    }

    /// The image that `window` moves over.
    pub fn image(&mut self, input: &View, window: Window, padding: Padding) -> Lowered<Image> {
        let channels_first = self.channels_first()?;
        let image = self.net().image(input, channels_first)?;
        window.check()?;
        if let Padding::Same { before } = padding {
            // Where the stride skips more than the kernel covers, the runtime pads by a negative amount.
            let skips = |axis: usize| (image.shape.dims()[axis] - 1) % window.stride[axis] + 1;
            let shifted = (0..2).any(|axis| skips(axis) > window.span(axis) + 1 + usize::from(before));
            ensure!(
                !shifted,
                "ONNX Runtime and the specification differ on auto_pad with this stride; give pads"
            );
        }
        Ok(image)
    }
}
