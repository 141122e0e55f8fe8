//! PNG and JPEG files as a model's input.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult};
use pecring_model::{Array, Data, Element, Input};

/// Most values of one input's images, so that a large folder cannot exhaust memory.
const MOST_VALUES: usize = 1 << 28;

/// What a pixel's 0 to 255 become.
#[derive(Clone, Copy, Debug)]
pub enum PixelRange {
    /// The real numbers for black and white.
    Real(f32, f32),
    /// The 8-bit input's own values, from its least to its greatest.
    Stored,
}

impl FromStr for PixelRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse().ok().filter(|number: &f32| number.is_finite());
        let real = text.split_once(',').and_then(|(black, white)| number(black).zip(number(white)));
        match real.filter(|(black, white)| black != white) {
            Some((black, white)) => Ok(PixelRange::Real(black, white)),
            None if text == "stored" => Ok(PixelRange::Stored),
            None => Err("give the values of black and white, such as 0,1 or -1,1 or 0,255; or `stored`"),
        }
    }
}

/// How images were scaled when the model was trained, which the model does not say.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Images")]
pub struct Scaling {
    /// The values of black and white, such as -1,1; or `stored` to take pixels as an 8-bit input's own values
    #[arg(long, value_name = "BLACK,WHITE", allow_hyphen_values = true)]
    pub pixel_range: Option<PixelRange>,
    /// Then subtract this, for all channels or for each
    #[arg(
        long,
        value_name = "R,G,B",
        value_delimiter = ',',
        allow_hyphen_values = true,
        requires = "pixel_range"
    )]
    pixel_mean: Vec<f32>,
    /// Then divide by this, for all channels or for each
    #[arg(long, value_name = "R,G,B", value_delimiter = ',', requires = "pixel_range")]
    pixel_std: Vec<f32>,
}

fn is_image(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["png", "jpg", "jpeg"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Whether an `--input` is an image or a folder of them.
pub fn holds_images(path: &Path) -> bool {
    is_image(path) || path.is_dir()
}

/// In the order of their names.
fn files_of(path: &Path) -> Result<Vec<PathBuf>, String> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|cause| cause.to_string())?;
    files.retain(|file| {
        is_image(file) && !file.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
    });
    files.sort();
    if files.is_empty() { Err("the folder holds no .png, .jpg or .jpeg file".into()) } else { Ok(files) }
}

/// Upright, as a viewer shows it.
fn decode(file: &Path) -> ImageResult<DynamicImage> {
    let mut decoder = ImageReader::open(file)?.with_guessed_format()?.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// The images that an input takes.
struct Frame {
    height: usize,
    width: usize,
    channels: usize,
    channels_first: bool,
}

impl Frame {
    fn of(input: &Input) -> Result<Frame, String> {
        match input.dims[..] {
            [1, height, width, channels @ (1 | 3)] if !input.channels_first => {
                Ok(Frame { height, width, channels, channels_first: false })
            }
            [1, channels @ (1 | 3), height, width] => {
                Ok(Frame { height, width, channels, channels_first: true })
            }
            [1, height, width] => Ok(Frame { height, width, channels: 1, channels_first: false }),
            _ => Err(format!(
                "the input {:?} has the shape {:?}, which is no image of one or three channels; give a .npy file",
                input.name, input.dims
            )),
        }
    }

    /// The pixels with their channels adjacent, and whether the image had to be resized.
    fn pixels(&self, image: &DynamicImage) -> (Vec<u8>, bool) {
        let (mut colour, size) = (image.to_rgb8(), (self.width as u32, self.height as u32));
        let is_resized = colour.dimensions() != size;
        if is_resized {
            colour = image::imageops::resize(&colour, size.0, size.1, FilterType::Triangle);
        }
        // The weights of ITU-R BT.601, which the usual training libraries take for grey.
        let grey = |pixel: &image::Rgb<u8>| {
            let [red, green, blue] = pixel.0.map(u32::from);
            ((299 * red + 587 * green + 114 * blue + 500) / 1000) as u8
        };
        (if self.channels == 1 { colour.pixels().map(grey).collect() } else { colour.into_raw() }, is_resized)
    }
}

impl Scaling {
    /// What each of a channel's 256 levels becomes.
    fn levels(&self, input: &Input, channel: usize, channels: usize) -> Result<[f32; 256], String> {
        let of_channel = |option: &str, values: &[f32], default| match values.len() {
            0 => Ok(default),
            1 => Ok(values[0]),
            count if count == channels => Ok(values[channel]),
            count => Err(format!(
                "{option} has {count} values; give one, or one for each of {channels} channel(s)"
            )),
        };
        let (mean, deviation) = (
            of_channel("--pixel-mean", &self.pixel_mean, 0.0)?,
            of_channel("--pixel-std", &self.pixel_std, 1.0)?,
        );
        let is_plain = self.pixel_mean.is_empty() && self.pixel_std.is_empty();
        match self.pixel_range {
            None => Err("an image does not say how the model wants it scaled; add --pixel-range with the values of \
                         black and white in training, such as 0,1 or -1,1 or 0,255"
                .into()),
            Some(PixelRange::Stored) if input.element == Element::Float32 || !is_plain => Err(
                "--pixel-range stored is for an 8-bit input, with no mean or deviation; give black and white instead".into(),
            ),
            Some(PixelRange::Stored) => Ok(std::array::from_fn(|level| level as f32 - if input.element == Element::Int8 { 128.0 } else { 0.0 })),
            Some(_) if !(mean.is_finite() && deviation.is_finite() && deviation > 0.0) => {
                Err("--pixel-mean must be finite, and --pixel-std above 0".into())
            }
            Some(PixelRange::Real(black, white)) => {
                let (black, span) = (f64::from(black), f64::from(white) - f64::from(black));
                Ok(std::array::from_fn(|level| ((black + span * level as f64 / 255.0) as f32 - mean) / deviation))
            }
        }
    }

    /// The first `most` images at `path` as samples for `input`, and a note if any was resized.
    pub fn read(&self, input: &Input, path: &Path, most: usize) -> Result<(Array, Option<String>), String> {
        let (frame, mut files) = (Frame::of(input)?, files_of(path)?);
        let Frame { height, width, channels, channels_first } = frame;
        let levels = (0..channels)
            .map(|channel| self.levels(input, channel, channels))
            .collect::<Result<Vec<_>, _>>()?;
        files.truncate(most);
        let (area, count) = (height * width, files.len());
        let allowed = (MOST_VALUES / (area * channels)).max(1);
        if count > allowed {
            return Err(format!(
                "{count} images are too many for one run; add --samples {allowed}, or split the folder"
            ));
        }
        let images = pecring_tools::map_in_parallel(&files, |_, file| {
            let image =
                decode(file).map_err(|cause| format!("cannot read the image {}: {cause}", file.display()))?;
            Ok::<_, String>(frame.pixels(&image))
        })?;
        let mut values = Vec::with_capacity(count * area * channels);
        for (pixels, _) in &images {
            values.extend((0..area * channels).map(|index| {
                let (pixel, channel) = if channels_first {
                    (index % area, index / area)
                } else {
                    (index / channels, index % channels)
                };
                levels[channel][usize::from(pixels[pixel * channels + channel])]
            }));
        }
        let data = match self.pixel_range {
            Some(PixelRange::Stored) => Data::Int(values.into_iter().map(|value| value as i64).collect()),
            _ => Data::Float(values),
        };
        let resized = images.iter().filter(|(_, is_resized)| *is_resized).count();
        let note = format!(
            "{}: {resized} of {count} image(s) were stretched to {width}×{height}, bilinearly",
            path.display()
        );
        Ok((Array::new([&[count], &input.dims[1..]].concat(), data), (resized > 0).then_some(note)))
    }
}
