//! The rows and the cells that fit worst.

use stickbreak_diagnostics::median;

use super::columns::named;
use super::dot_size;
use crate::context::{Misfits, StrayCell};
use crate::draw::palette::{BLUE, VERMILION};
use crate::draw::{Anchor, Canvas, PLOT_WIDTH, Pen, Plot, RULE, Scale, Voice};
use crate::number::{significant, whole};
use crate::{Context, Figure};

const MOST_LISTED: usize = 10;
const MOST_DOTS: usize = 5000;
const LINE_HEIGHT: f64 = 18.0;

fn every_row(misfits: &Misfits<'_>) -> Canvas {
    let worst = misfits.worst_rows.iter().take(MOST_LISTED).map(|row| ((row.number + 1) as f64, row.surprise));
    let some = misfits.surprises.iter().step_by(misfits.surprises.len().div_ceil(MOST_DOTS).max(1));
    let some = some.map(|&(number, surprise)| ((number + 1) as f64, surprise));
    let last = some.clone().chain(worst.clone()).fold(1.0, |last, (number, _)| number.max(last));
    let y = Scale::linear("Surprise", some.clone().chain(worst.clone()).map(|(_, surprise)| surprise));
    let mut plot = Plot::new("Along the table", Scale::whole("Row", 1, last as usize), y, 17.0 * MOST_LISTED as f64);
    plot.dots(some, Pen::line(BLUE, dot_size(misfits.surprises.len()).clamp(3.0, 5.0)).faded(0.6));
    plot.dots(worst, Pen::line(VERMILION, 6.0));
    plot.canvas
}

fn worst_rows(misfits: &Misfits<'_>) -> Canvas {
    let typical = median(misfits.surprises.iter().map(|&(_, surprise)| surprise).collect());
    let rows = misfits.worst_rows.iter().take(MOST_LISTED).enumerate();
    let rows: Vec<_> = rows.map(|(index, row)| (index, [typical, row.surprise, row.surprise])).collect();
    let x = Scale::linear("Surprise, from the median row's", rows.iter().flat_map(|(_, ends)| *ends));
    named("The most surprising", x, &rows, VERMILION, |index| misfits.worst_rows[index].name.to_owned())
}

fn strays(misfits: &Misfits<'_>, context: &Context<'_>) -> Canvas {
    /// Where each field starts or ends, and its room.
    const FIELDS: [(f64, Anchor, f64); 4] = [
        (0.0, Anchor::Start, 90.0),
        (96.0, Anchor::Start, 124.0),
        (288.0, Anchor::End, 64.0),
        (356.0, Anchor::End, 64.0),
    ];
    let shown = &misfits.strays[..misfits.strays.len().min(MOST_LISTED)];
    let mut canvas = Canvas::new(PLOT_WIDTH, LINE_HEIGHT * (shown.len() + 2) as f64 + 8.0);
    let heading = match misfits.stray_count {
        all if all > shown.len() => format!("Stray cells: {} of {}", shown.len(), whole(all)),
        _ => "Stray cells".into(),
    };
    canvas.text((0.0, 9.0), &heading, Anchor::Start, Voice::Strong);
    canvas.path([[0.0, PLOT_WIDTH - 4.0].map(|x| (x, 2.0 * LINE_HEIGHT + 3.0))], RULE);
    let mut line = |y: f64, fields: [String; 4], voice| {
        for (text, (x, anchor, room)) in fields.iter().zip(FIELDS) {
            canvas.label((x, y), text, anchor, voice, room);
        }
    };
    line(1.6 * LINE_HEIGHT, ["Row", "Column", "Value", "Expected"].map(String::from), Voice::Quiet);
    for (StrayCell { row, column, value, expected }, place) in shown.iter().zip(0..) {
        let fields = [(*row).to_owned(), context.column_name(*column), significant(*value), significant(*expected)];
        line((2.8 + f64::from(place)) * LINE_HEIGHT, fields, Voice::Plain);
    }
    canvas
}

pub(super) fn misfits(context: &Context<'_>) -> Option<Figure> {
    let misfits = &context.misfits;
    if misfits.surprises.is_empty() || misfits.worst_rows.is_empty() {
        return None;
    }
    let mut panels = vec![every_row(misfits), worst_rows(misfits)];
    let mut caption = String::from("A row's surprise is larger the worse the fit accounts for it.");
    if !misfits.strays.is_empty() {
        panels.push(strays(misfits, context));
        caption += " A stray cell is too far from what the rest of its row suggests, and was discounted.";
    }
    Some(Figure::new("misfits", "The rows and cells that fit worst", caption, panels))
}
