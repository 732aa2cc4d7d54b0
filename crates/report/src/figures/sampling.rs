//! How the sampler or the optimiser went.

use ndarray::{ArrayView1, ArrayView2};
use stickbreak_diagnostics::{Status, Summary};
use stickbreak_zoo::Fit;

use super::{indexed, scalars};
use crate::Figure;
use crate::draw::palette::{BLUE, SERIES};
use crate::draw::{Anchor, Canvas, Pen, Plot, Point, Scale, Voice, extent, key};

const HEIGHT: f64 = 110.0;
const MOST_QUANTITIES: usize = 12;
const UNFOLDED_QUANTITIES: usize = 6;
/// A trace is thinned to about one draw for each pixel.
const MOST_IN_A_TRACE: usize = 250;
const MOST_IN_A_CURVE: usize = 1000;
const DENSITY_POINTS: usize = 64;
const WIDEST_LINEAR_RATIO: f64 = 300.0;
/// Where the densities begin and end beside a trace, in lengths of the trace.
const DENSITY_SPAN: [f64; 2] = [1.05, 1.3];

/// A Gaussian kernel estimate on an even grid over an axis, up to a factor that chains of one length share.
fn density(draws: ArrayView1<'_, f64>, axis: &Scale) -> Vec<Point> {
    let last = (DENSITY_POINTS - 1) as f64;
    let cells = draws.mapv(|draw| last * axis.fraction(draw));
    let mut counts = [0.0; DENSITY_POINTS];
    cells.iter().for_each(|cell| counts[(cell + 0.5) as usize] += 1.0);
    // Silverman's rule, but no finer than the grid.
    let bandwidth = (1.06 * cells.std(0.0) * (cells.len() as f64).powf(-0.2)).max(1.0);
    let kernel: [f64; DENSITY_POINTS] =
        std::array::from_fn(|distance| (-0.5 * (distance as f64 / bandwidth).powi(2)).exp() / bandwidth);
    let point = |cell: usize| {
        let height = counts.iter().enumerate().map(|(other, count)| count * kernel[cell.abs_diff(other)]).sum();
        (axis.value_at(cell as f64 / last), height)
    };
    (0..DENSITY_POINTS).map(point).collect()
}

/// Logarithmic for positive draws that span decades, whose few largest would flatten the rest.
fn value_axis(chains: ArrayView2<'_, f64>) -> Scale {
    let (least, greatest) = extent(chains.iter().copied());
    let spans_decades = least > 0.0 && greatest > WIDEST_LINEAR_RATIO * least;
    let axis = if spans_decades { Scale::logarithmic } else { Scale::linear };
    axis("Value", [least, greatest])
}

/// Each chain's trace, with its density on its side to the right.
fn trace(name: &str, chains: ArrayView2<'_, f64>) -> Canvas {
    let (y, length) = (value_axis(chains), chains.ncols());
    let densities: Vec<Vec<Point>> = chains.rows().into_iter().map(|chain| density(chain, &y)).collect();
    let (_, peak) = extent(densities.iter().flatten().map(|point| point.1));
    let [start, end] = DENSITY_SPAN.map(|lengths| lengths * length as f64);
    let mut x = Scale::whole("Draw", 0, length);
    x.high = end;
    let mut plot = Plot::new(name, x, y, HEIGHT);
    for ((chain, density), colour) in chains.rows().into_iter().zip(densities).zip(SERIES) {
        let draws = (1..).map(f64::from).zip(chain.iter().copied());
        plot.line(draws.step_by(length.div_ceil(MOST_IN_A_TRACE)), Pen::line(colour, 0.7).faded(0.75));
        let sideways = density.into_iter().map(|(value, height)| (start + height / peak * (end - start), value));
        plot.line(sideways, Pen::line(colour, 1.3));
    }
    plot.note((end, plot.frame.y.low), 33.0, "Density", Anchor::End, Voice::Plain);
    plot.canvas
}

/// The density alone, for draws that are independent and so have no order to show.
fn marginal(name: &str, chains: ArrayView2<'_, f64>) -> Canvas {
    let x = value_axis(chains);
    let density = density(chains.flatten().view(), &x);
    let (_, peak) = extent(density.iter().map(|point| point.1));
    let curve = density.iter().map(|&(value, height)| (value, height / peak));
    let (low, high) = (x.low, x.high);
    let mut plot = Plot::new(name, x, Scale::shares("Relative density", 1.0), HEIGHT);
    plot.line(curve.clone().chain([(high, 0.0), (low, 0.0)]), Pen::fill(BLUE).faded(0.15));
    plot.line(curve, Pen::line(BLUE, 1.6));
    plot.canvas
}

/// The strongest and the weakest dimension, then the scalars.
fn watched(fit: &Fit) -> impl Iterator<Item = &Summary> {
    let mut spectrum = indexed(fit, fit.question().spectrum()).into_iter().take(fit.loadings().ncols());
    let ends = [spectrum.next(), spectrum.next_back()].into_iter().flatten();
    ends.chain(scalars(fit)).filter(|summary| summary.status != Status::NotFinite).take(MOST_QUANTITIES)
}

pub(super) fn chains(fit: &Fit) -> Option<Figure> {
    let (draws, is_approximate) = (fit.draws(), fit.run().approximation.is_some());
    let draw = if is_approximate { marginal } else { trace };
    let panel =
        |summary: &Summary| Some(draw(&summary.name, draws.get(&summary.name).filter(|chains| !chains.is_empty())?));
    let panels = Some(watched(fit).filter_map(panel).collect::<Vec<_>>()).filter(|panels| !panels.is_empty())?;
    let figure = if is_approximate {
        let caption = "Draws from the approximation, which tends to be narrower than the true posterior.";
        Figure::new("densities", "Densities", caption, panels)
    } else {
        let mut caption = String::from("Chains that have converged overlap, and have no trend.");
        if draws.chains() > SERIES.len() {
            caption += &format!(" These are the first {} of {}.", SERIES.len(), draws.chains());
        }
        let key = |(chain, colour)| key::line(Pen::line(colour, 2.5), &format!("Chain {chain}"));
        Figure::new("traces", "Traces and densities by chain", caption, panels)
            .with_keys((1..=draws.chains()).zip(SERIES).map(key))
    };
    Some(figure.folded_after(UNFOLDED_QUANTITIES))
}

pub(super) fn elbo(fit: &Fit) -> Option<Figure> {
    let curve = &fit.run().approximation.as_ref()?.elbo_curve;
    let panel = |heading: &str, part: &[(usize, f64)]| {
        let x = Scale::whole("Step", part.first()?.0, part.last()?.0);
        let mut plot = Plot::new(heading, x, Scale::linear("ELBO", part.iter().map(|point| point.1)), 1.4 * HEIGHT);
        let points = part.iter().step_by(part.len().div_ceil(MOST_IN_A_CURVE));
        plot.line(points.map(|&(step, bound)| (step as f64, bound)), Pen::line(BLUE, 1.6));
        Some(plot.canvas)
    };
    let panels = vec![panel("The whole run", curve)?, panel("Its later part, magnified", &curve[curve.len() / 2..])?];
    let caption = "The optimiser climbs this bound, which levels off as it converges.";
    Some(Figure::new("elbo", "Evidence lower bound", caption, panels))
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_density_peaks_at_the_draws_and_holds_all_of_them() {
        let density = density(array![2.9, 3.0, 3.0, 3.1].view(), &Scale::linear("", [0.0, 10.0]));
        let (mode, _) = density.iter().max_by(|first, second| first.1.total_cmp(&second.1)).unwrap();
        let mass = density.iter().map(|point| point.1).sum::<f64>() / std::f64::consts::TAU.sqrt();
        assert!((mode - 3.0).abs() < 0.1 && (mass - 4.0).abs() < 1e-3, "{mode} {mass}");
    }
}
