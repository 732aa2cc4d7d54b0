//! Project tasks: calibration, reproduction of published figures, comparisons and checks.

fn main() {}
