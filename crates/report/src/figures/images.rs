//! The dimensions of a stack of images, as images.

use ndarray::{Array2, ArrayView1, ArrayView2};
use stickbreak_zoo::{Fit, Question};

use super::{indexed, share_basis, share_of, shortfall};
use crate::draw::palette::{DIVERGING, GREYS};
use crate::draw::raster::{LONGEST_SIDE, reduced, tile};
use crate::draw::{Canvas, extent, key};
use crate::number::{counted, significant};
use crate::{Context, Figure};

/// Patterns stop at this many pixels in all, which is under 3 MB of the page, or at this many tiles.
const MOST_PIXELS: usize = 1_200_000;
const MOST_PATTERNS: usize = 300;
const UNFOLDED_PATTERNS: usize = 18;
/// The stages of a reconstruction. With the observed image they fill two rows.
const STAGES: usize = 11;
/// The stages that add one dimension each, before the steps lengthen.
const SINGLE_STEPS: usize = 6;
const TILES_IN_A_ROW: usize = 6;
/// The share of simulated pixels at each end that may fall off the grey scale.
const CLIPPED: f64 = 0.02;

/// Pixels, given row by row, in the shape of the fit's images.
fn as_image<'a>(fit: &Fit, pixels: &'a [f64]) -> Option<ArrayView2<'a, f64>> {
    let shape = (fit.shape().rows, fit.shape().columns);
    ArrayView2::from_shape(shape, pixels).ok().filter(|image| image.len() == pixels.len())
}

fn observed_mean(fit: &Fit) -> Option<ArrayView2<'_, f64>> {
    as_image(fit, fit.observed_mean().to_slice()?)
}

fn grey_key((low, high): (f64, f64)) -> [Canvas; 1] {
    [key::ramp(GREYS, &significant(low), &significant(high))]
}

pub(super) fn patterns(fit: &Fit) -> Option<Figure> {
    let pixels = fit.shape().rows.min(LONGEST_SIDE) * fit.shape().columns.min(LONGEST_SIDE);
    let draw = |dimension: usize| {
        let pattern = fit.pattern(dimension)?;
        let (_, reach) = extent(pattern.iter().map(|value| value.abs()));
        let name = format!("Pattern {}", dimension + 1);
        Some(tile(pattern.view(), DIVERGING, (-reach, reach), &name, &share_of(fit, dimension)))
    };
    let tiles: Vec<Canvas> = (0..MOST_PATTERNS.min(MOST_PIXELS / pixels.max(1))).map_while(draw).collect();
    let meaning = match fit.components().scores {
        Some(_) => "What each dimension adds to the log mean of a pixel",
        None => "How an image changes as its score on each dimension rises",
    };
    let caption = format!(
        "{meaning}, and its share of {}. Each pattern has its own colour scale.{}",
        share_basis(fit),
        shortfall(tiles.len(), fit.loadings().ncols())
    );
    (!tiles.is_empty()).then(|| {
        Figure::new("patterns", "Each dimension's pattern", caption, tiles)
            .with_keys([key::ramp(DIVERGING, "Lower", "Higher")])
            .folded_after(UNFOLDED_PATTERNS)
    })
}

/// The numbers of dimensions to show: none, the first few one by one, and then geometric steps up to all.
fn stages(dimensions: usize) -> Vec<usize> {
    if dimensions < STAGES {
        return (0..=dimensions).collect();
    }
    let longer = STAGES - 1 - SINGLE_STEPS;
    let ratio = (dimensions as f64 / SINGLE_STEPS as f64).powf(1.0 / longer as f64);
    let later = (1..=longer).map(|step| (SINGLE_STEPS as f64 * ratio.powi(step as i32)).round() as usize);
    (0..=SINGLE_STEPS).chain(later).collect()
}

/// The mean image of counts at each of the [`stages`].
fn mean_images(fit: &Fit, shape: (usize, usize), dimensions: usize) -> Option<Vec<(usize, Array2<f64>)>> {
    let (mut sum, mut added) = (Array2::from_elem(shape, fit.quantity("intercept")?.mean), 0);
    let image = |stage: usize| {
        for dimension in std::mem::replace(&mut added, stage)..stage {
            sum += &fit.pattern(dimension).filter(|pattern| pattern.dim() == shape)?;
        }
        Some((stage, sum.exp()))
    };
    stages(dimensions).into_iter().map(image).collect()
}

/// The image that some scores stand for at each of the [`stages`], in the data's own units.
fn rebuilt_images(fit: &Fit, scores: ArrayView1<'_, f64>) -> Option<Vec<(usize, Array2<f64>)>> {
    let stages = stages(scores.len());
    let kept = |(place, dimension): (usize, usize)| if dimension < stages[place] { scores[dimension] } else { 0.0 };
    let rows = fit.reconstruct(Array2::from_shape_fn((stages.len(), scores.len()), kept).view()).ok()?;
    let image = |(&stage, row): (&usize, ArrayView1<'_, f64>)| Some((stage, as_image(fit, &row.to_vec())?.to_owned()));
    stages.iter().zip(rows.rows()).map(image).collect()
}

pub(super) fn reconstruction(fit: &Fit, context: &Context<'_>) -> Option<Figure> {
    let (mean, dimensions) = (observed_mean(fit)?, Some(fit.loadings().ncols()).filter(|&count| count > 0)?);
    let (sums, target, name, caption) = if fit.question() == Question::MeanImage {
        let sums = mean_images(fit, mean.dim(), dimensions)?;
        (sums, mean, "Observed mean", "The mean image from the intercept alone, and as the patterns are added to it.")
    } else {
        let scores = context.scores.filter(|scores| scores.nrows() > 0 && scores.ncols() == dimensions)?;
        let sums = rebuilt_images(fit, scores.row(0))?;
        let caption = "The first image of the data, rebuilt from its scores on more and more dimensions.";
        (sums, as_image(fit, context.first_image)?, "Observed", caption)
    };
    let range = extent(target.iter().copied());
    let stage = |(count, sum): &(usize, Array2<f64>)| tile(sum.view(), GREYS, range, &counted(*count, "dimension"), "");
    let tiles = sums.iter().map(stage).chain([tile(target, GREYS, range, name, "")]).collect();
    Some(Figure::new("reconstruction", "The image as dimensions are added", caption, tiles).with_keys(grey_key(range)))
}

/// The range of all but the most extreme pixels.
fn bulk(image: ArrayView2<'_, f64>) -> Option<[f64; 2]> {
    let mut pixels: Vec<f64> = reduced(image).into_iter().filter(|pixel| pixel.is_finite()).collect();
    let (last, clipped) = (pixels.len().checked_sub(1)?, (CLIPPED * pixels.len() as f64) as usize);
    Some([clipped, last - clipped].map(|rank| *pixels.select_nth_unstable_by(rank, f64::total_cmp).1))
}

pub(super) fn simulations(fit: &Fit, context: &Context<'_>) -> Option<Figure> {
    let noise: Vec<f64> = indexed(fit, "noise_sd").iter().map(|summary| summary.q50).collect();
    let (noise, first) = (as_image(fit, &noise), as_image(fit, context.first_image));
    let mut images = vec![(observed_mean(fit)?, "Observed mean")];
    images.extend(first.map(|image| (image, "Observed image")));
    let simulated = fit.simulate(TILES_IN_A_ROW - images.len() - usize::from(noise.is_some()), fit.run().seed).ok()?;
    let simulated: Vec<_> = simulated.rows().into_iter().filter_map(|row| as_image(fit, row.to_slice()?)).collect();
    let spread = if first.is_some() { None } else { bulk(*simulated.first()?) };
    let range = extent(images.iter().flat_map(|(image, _)| image.iter().copied()).chain(spread.into_iter().flatten()));
    images.extend(simulated.into_iter().map(|image| (image, "Simulated")));

    let mut tiles: Vec<Canvas> = images.into_iter().map(|(image, name)| tile(image, GREYS, range, name, "")).collect();
    let mut caption = String::from("The mean of the data beside new images drawn from the fit, noise included.");
    if let Some(noise) = noise {
        let (_, loudest) = extent(noise.iter().copied());
        tiles.push(tile(noise, GREYS, (0.0, loudest), "Noise", ""));
        caption +=
            &format!(" The last is each pixel's noise sd, from 0 in black to {} in white.", significant(loudest));
    }
    Some(Figure::new("simulations", "Observed and simulated images", caption, tiles).with_keys(grey_key(range)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stages_rise_from_none_to_all() {
        for dimensions in 1..500 {
            let stages = stages(dimensions);
            assert_eq!((stages[0], stages[stages.len() - 1]), (0, dimensions));
            assert!(stages.len() <= STAGES && stages.windows(2).all(|pair| pair[0] < pair[1]), "{stages:?}");
        }
    }
}
