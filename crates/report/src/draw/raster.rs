//! Matrices as small embedded images.

use base64::prelude::{BASE64_STANDARD, Engine};
use ndarray::{Array2, ArrayView2, s};

use super::palette::{ABSENT, INK, Ramp};
use super::{Anchor, Canvas, Pen, Pixels, Voice};
use crate::text::put;

/// Six tiles are as wide as two plots.
const TILE_WIDTH: f64 = 104.0;
const TALLEST_TILE: f64 = 156.0;
const THINNEST_IMAGE: f64 = 12.0;
/// A tile has no room for more pixels along a side.
pub(crate) const LONGEST_SIDE: usize = 128;
/// The highest step of a ramp. It is even, so that a diverging ramp has a step for zero.
const TOP_STEP: u8 = 96;

/// The image with blocks of pixels averaged until it fits a tile.
pub(crate) fn reduced(image: ArrayView2<'_, f64>) -> Array2<f64> {
    let (height, width) = image.dim();
    if height.max(width) <= LONGEST_SIDE {
        return image.to_owned();
    }
    let [down, across] = [height, width].map(|side| side.div_ceil(LONGEST_SIDE).max(1));
    Array2::from_shape_fn((height.div_ceil(down), width.div_ceil(across)), |(row, column)| {
        let (top, left) = (row * down, column * across);
        let block = image.slice(s![top..height.min(top + down), left..width.min(left + across)]);
        let present = block.iter().filter(|value| !value.is_nan());
        let (sum, count) = present.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
        sum / count
    })
}

fn colour(ramp: Ramp, step: u8) -> [u8; 3] {
    let position = f64::from(step) / f64::from(TOP_STEP) * (ramp.len() - 1) as f64;
    let below = (position as usize).min(ramp.len() - 2);
    std::array::from_fn(|channel| {
        let [from, to] = [below, below + 1].map(|stop| f64::from(ramp[stop][channel]));
        (from + (position - below as f64) * (to - from)).round() as u8
    })
}

fn encode(image: ArrayView2<'_, f64>, ramp: Ramp, (low, high): (f64, f64)) -> Result<Vec<u8>, png::EncodingError> {
    let step = |value: &f64| match value {
        _ if value.is_nan() => TOP_STEP + 1,
        _ if high <= low => TOP_STEP / 2,
        _ => (((value - low) / (high - low)).clamp(0.0, 1.0) * f64::from(TOP_STEP) + 0.5) as u8,
    };
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, image.ncols() as u32, image.nrows() as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette((0..=TOP_STEP).flat_map(|step| colour(ramp, step)).chain(ABSENT).collect::<Vec<u8>>());
    encoder.set_compression(png::Compression::Fastest);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&image.iter().map(step).collect::<Vec<u8>>())?;
    writer.finish()?;
    Ok(bytes)
}

/// Stretches an image over a rectangle of left, top, width and height, with `range` spanning the ramp.
pub(super) fn paint(canvas: &mut Canvas, area: [f64; 4], image: ArrayView2<'_, f64>, ramp: Ramp, range: (f64, f64)) {
    let [x, y, width, height] = area.map(Pixels);
    // Only an image with no pixels fails, and then the outline is all there is to draw.
    if let Ok(png) = encode(image, ramp, range) {
        put!(canvas.markup, r#"<image x="{x}" y="{y}" width="{width}" height="{height}" preserveAspectRatio="none" "#);
        canvas.markup.push_str(r#"style="image-rendering:pixelated" href="data:image/png;base64,"#);
        BASE64_STANDARD.encode_string(png, &mut canvas.markup);
        canvas.markup.push_str(r#""/>"#);
    }
    let [left, top, right, bottom] = [area[0], area[1], area[0] + area[2], area[1] + area[3]];
    let outline = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)];
    canvas.path([outline], Pen::line(INK, 0.8).faded(0.2));
}

/// An image with its name below it, and a quieter remark to the right of that.
pub(crate) fn tile(image: ArrayView2<'_, f64>, ramp: Ramp, range: (f64, f64), name: &str, remark: &str) -> Canvas {
    let zoom = (TILE_WIDTH / image.ncols() as f64).min(TALLEST_TILE / image.nrows() as f64);
    let [width, height] = [image.ncols(), image.nrows()].map(|side| (zoom * side as f64).max(THINNEST_IMAGE));
    let mut canvas = Canvas::new(TILE_WIDTH, height + 20.0);
    paint(&mut canvas, [0.0, 0.0, width, height], reduced(image).view(), ramp, range);
    canvas.text((0.0, height + 12.0), name, Anchor::Start, Voice::Plain);
    if !remark.is_empty() {
        canvas.text((TILE_WIDTH, height + 12.0), remark, Anchor::End, Voice::Quiet);
    }
    canvas
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_image_is_averaged_in_blocks_around_its_gaps() {
        let mut image = Array2::from_shape_fn((2, 257), |(_, column)| column as f64);
        image[(0, 0)] = f64::NAN;
        let small = reduced(image.view());
        assert_eq!((small.dim(), small[(0, 0)], small[(1, 0)], small[(0, 85)]), ((2, 86), 1.5, 1.0, 255.5));
    }
}
