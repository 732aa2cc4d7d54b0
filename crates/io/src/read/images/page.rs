//! One image, or one page of a TIFF file, as grey levels the right way up.

use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageReader};
use ndarray::{Array2, Axis};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::Tag;

use crate::error::{self, AtPath, Error, Result};
use crate::limits;

pub(super) struct Page {
    pub(super) file: PathBuf,
    /// Its place in a TIFF file, from 0, and whether the file has other pages.
    pub(super) number: usize,
    pub(super) is_one_of_many: bool,
}

/// What all images of a stack must share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Format {
    pub(super) shape: [usize; 2],
    bits: u16,
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} x {} with {}-bit levels", self.shape[0], self.shape[1], self.bits)
    }
}

pub(super) struct Picture {
    pub(super) levels: Array2<f64>,
    bits: u16,
    pub(super) has_colour: bool,
}

type Tiff = Decoder<BufReader<File>>;

/// Decodes pages. It keeps a TIFF file open, since finding a page means passing all those before it.
#[derive(Default)]
pub(super) struct Pages<'a> {
    tiff: Option<(&'a Path, Tiff)>,
}

impl Page {
    pub(super) fn all_of(file: PathBuf) -> Result<Vec<Self>> {
        let mut numbers = vec![0];
        if let Some(mut tiff) = open_tiff(&file)? {
            let mut number = 0;
            while tiff.more_images() {
                decode(&file, || tiff.next_image())?;
                number += 1;
                // The lowest bit marks a thumbnail.
                if tiff.get_tag_u32(Tag::NewSubfileType).unwrap_or(0) & 1 == 0 {
                    numbers.push(number);
                }
            }
        }
        let is_one_of_many = numbers.len() > 1;
        Ok(numbers.into_iter().map(|number| Self { file: file.clone(), number, is_one_of_many }).collect())
    }
}

impl fmt::Display for Page {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let page = if self.is_one_of_many { format!("page {} of ", self.number + 1) } else { String::new() };
        write!(formatter, "{page}{}", self.file.display())
    }
}

impl<'a> Pages<'a> {
    pub(super) fn read(&mut self, Page { file, number, .. }: &'a Page) -> Result<Picture> {
        if self.tiff.as_ref().is_none_or(|(open, _)| open != file) {
            self.tiff = open_tiff(file)?.map(|tiff| (file.as_path(), tiff));
        }
        if let Some((_, tiff)) = &mut self.tiff {
            decode(file, || tiff.seek_to_image(*number))?;
            match read_tiff_page(file, tiff)? {
                Some(picture) => return Ok(picture),
                None if *number > 0 => {
                    return Err(Error::file(file, "a TIFF of many pages must be grey or RGB, in whole bytes"));
                }
                None => {}
            }
        }
        let reader = ImageReader::open(file).and_then(ImageReader::with_guessed_format).at(file)?;
        let mut decoder = decode(file, || reader.into_decoder())?;
        let (width, height) = decoder.dimensions();
        limits::check_pixels(file, [height as usize, width as usize])?;
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        Ok(Picture::of(decode(file, || DynamicImage::from_decoder(decoder))?).upright(orientation))
    }
}

impl Picture {
    pub(super) fn format(&self) -> Format {
        Format { shape: self.levels.dim().into(), bits: self.bits }
    }

    fn of(image: DynamicImage) -> Self {
        let (colour, shape) = (image.color(), (image.height() as usize, image.width() as usize));
        let bits = colour.bits_per_pixel() / u16::from(colour.channel_count());
        let levels = match bits {
            8 => widen(image.into_luma8().into_raw()),
            16 => widen(image.into_luma16().into_raw()),
            _ => widen(image.to_luma32f().into_raw()),
        };
        Self { levels: Array2::from_shape_vec(shape, levels).unwrap_or_default(), bits, has_colour: colour.has_color() }
    }

    fn upright(mut self, orientation: Orientation) -> Self {
        // In EXIF's numbering, 5 to 8 are 1 to 4 after exchanging rows and columns.
        let code = orientation.to_exif();
        if code > 4 {
            self.levels.swap_axes(0, 1);
        }
        for (axis, codes) in [[3, 4, 7, 8], [2, 3, 6, 7]].into_iter().enumerate() {
            if codes.contains(&code) {
                self.levels.invert_axis(Axis(axis));
            }
        }
        self
    }
}

fn widen<T: Into<f64>>(levels: Vec<T>) -> Vec<f64> {
    levels.into_iter().map(Into::into).collect()
}

fn open_tiff(file: &Path) -> Result<Option<Tiff>> {
    if !matches!(crate::write::extension(file).as_str(), "tif" | "tiff") {
        return Ok(None);
    }
    // A file that is not what its name says is for the general decoder to make sense of.
    let handle = BufReader::new(File::open(file).at(file)?);
    Ok(decode(file, || Decoder::new(handle)).ok())
}

/// `None` for the rarer kinds of colour, which only the general decoder knows. That one has no pages, and no floats
/// or signed numbers in grey.
fn read_tiff_page(file: &Path, tiff: &mut Tiff) -> Result<Option<Picture>> {
    use DecodingResult::{F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    let (width, height) = decode(file, || tiff.dimensions())?;
    limits::check_pixels(file, [height as usize, width as usize])?;
    let colour = decode(file, || tiff.colortype())?;
    let is_planar = tiff.get_tag_u32(Tag::PlanarConfiguration).is_ok_and(|layout| layout == 2);
    if !matches!(
        (colour, is_planar),
        (ColorType::Gray(8 | 16 | 32 | 64), _) | (ColorType::RGB(8 | 16) | ColorType::RGBA(8 | 16), false)
    ) {
        return Ok(None);
    }
    let orientation = tiff.get_tag_u32(Tag::Orientation).ok().and_then(|code| Orientation::from_exif(code as u8));
    let picture = match (colour, decode(file, || tiff.read_image())?) {
        (ColorType::Gray(bits), samples) => {
            let levels = match samples {
                U8(levels) => widen(levels),
                U16(levels) => widen(levels),
                U32(levels) => widen(levels),
                I8(levels) => widen(levels),
                I16(levels) => widen(levels),
                I32(levels) => widen(levels),
                F16(levels) => widen(levels),
                F32(levels) => widen(levels),
                F64(levels) => levels,
                U64(levels) => levels.into_iter().map(|level| level as f64).collect(),
                I64(levels) => levels.into_iter().map(|level| level as f64).collect(),
            };
            let levels = Array2::from_shape_vec((height as usize, width as usize), levels).ok();
            levels.map(|levels| Picture { levels, bits: bits.into(), has_colour: false })
        }
        (ColorType::RGB(_), U8(raw)) => {
            ImageBuffer::from_raw(width, height, raw).map(DynamicImage::ImageRgb8).map(Picture::of)
        }
        (ColorType::RGB(_), U16(raw)) => {
            ImageBuffer::from_raw(width, height, raw).map(DynamicImage::ImageRgb16).map(Picture::of)
        }
        (_, U8(raw)) => ImageBuffer::from_raw(width, height, raw).map(DynamicImage::ImageRgba8).map(Picture::of),
        (_, U16(raw)) => ImageBuffer::from_raw(width, height, raw).map(DynamicImage::ImageRgba16).map(Picture::of),
        _ => None,
    };
    Ok(picture.map(|picture| picture.upright(orientation.unwrap_or(Orientation::NoTransforms))))
}

fn decode<T, E: fmt::Display>(file: &Path, step: impl FnOnce() -> Result<T, E>) -> Result<T> {
    error::decode(file, "image", step)
}
