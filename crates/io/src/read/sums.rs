//! Finding the lines of a table that are sums of other lines: totals and subtotals, whatever they are called.

/// A sum may be off by this share of its terms' size, since spreadsheets round what they save.
const TOLERANCE: f64 = 0.005;
/// How unlikely by chance a match must be, in bits, beyond the number of lines that were tried.
const EVIDENCE: f64 = 12.0;
/// A line of totals may hold a few cells that are not sums, such as a mean rate.
const MOST_EXCEPTIONS: usize = 3;
const GLANCE: usize = 12;

/// Some lines added up, position by position. A gap counts as zero, as it does in a spreadsheet's sum.
struct Run {
    sums: Vec<f64>,
    squares: Vec<f64>,
    largest_squares: Vec<f64>,
}

impl Run {
    fn new(length: usize) -> Self {
        Self { sums: vec![0.0; length], squares: vec![0.0; length], largest_squares: vec![0.0; length] }
    }

    fn add(&mut self, line: &[f64]) {
        let cells = self.sums.iter_mut().zip(&mut self.squares).zip(&mut self.largest_squares);
        for (((sum, squares), largest), &cell) in cells.zip(line) {
            let cell = if cell.is_nan() { 0.0 } else { cell };
            *sum += cell;
            *squares += cell * cell;
            *largest = if cell * cell > *largest { cell * cell } else { *largest };
        }
    }

    /// The sum, the sum of squares and the largest square of these runs together, at one position.
    #[inline(always)]
    fn joined<const N: usize>(runs: [&Self; N], at: usize) -> [f64; 3] {
        runs.iter().fold([0.0; 3], |[sum, squares, largest], run| {
            [
                sum + run.sums[at],
                squares + run.squares[at],
                if run.largest_squares[at] > largest { run.largest_squares[at] } else { largest },
            ]
        })
    }
}

/// Takes lines one at a time, in memory that does not grow with their number.
pub(super) struct Sums {
    first_line: Vec<f64>,
    first: Run,
    /// The other lines that are not sums: those before the last sum, and those since.
    closed: Run,
    open: Run,
    lines: usize,
    found: Vec<usize>,
}

impl Sums {
    pub(super) fn new(length: usize) -> Self {
        let [first, closed, open] = [(); 3].map(|()| Run::new(length));
        Self { first_line: Vec::new(), first, closed, open, lines: 0, found: Vec::new() }
    }

    pub(super) fn push(&mut self, line: &[f64]) {
        if self.lines == 0 {
            self.first_line = line.to_vec();
            self.first.add(line);
        } else if self.is_sum(line, [&self.first, &self.closed, &self.open]) || self.is_sum(line, [&self.open]) {
            self.found.push(self.lines);
            let open = std::mem::replace(&mut self.open, Run::new(line.len()));
            for at in 0..line.len() {
                [self.closed.sums[at], self.closed.squares[at], self.closed.largest_squares[at]] =
                    Run::joined([&self.closed, &open], at);
            }
        } else {
            self.open.add(line);
        }
        self.lines += 1;
    }

    /// The lines, counted from 0, that sum those before them or all those after.
    pub(super) fn finish(mut self) -> Vec<usize> {
        if self.is_sum(&self.first_line, [&self.closed, &self.open]) {
            self.found.insert(0, 0);
        }
        self.found
    }

    fn is_sum<const N: usize>(&self, line: &[f64], runs: [&Run; N]) -> bool {
        let most_exceptions = MOST_EXCEPTIONS.min(line.len() / 5);
        // Nearly every line is refused on its first cells, which spares it the logarithms below.
        let is_far_off = |&at: &usize| {
            let [sum, squares, _] = Run::joined(runs, at);
            (line[at] - sum).powi(2) > (TOLERANCE.powi(2) + 1e-20) * squares
        };
        if (0..line.len().min(GLANCE)).filter(is_far_off).count() > most_exceptions {
            return false;
        }
        let (mut exceptions, mut bits, mut own_squares, mut all_squares) = (0, 0.0, 0.0, 0.0);
        for (at, &cell) in line.iter().enumerate().filter(|(_, cell)| !cell.is_nan()) {
            let [sum, squares, largest] = Run::joined(runs, at);
            // Without the largest term, or a near copy of one large line would pass for its sum with small ones.
            let rest = (squares - largest).max(0.0);
            if (cell - sum).powi(2) > TOLERANCE.powi(2) * rest + 1e-20 * squares {
                exceptions += 1;
                if exceptions > most_exceptions {
                    return false;
                }
            } else if rest > 1e-12 * squares {
                let size = rest.sqrt().max(sum.abs() - largest.sqrt());
                // Small counts match exactly by chance.
                let step = (TOLERANCE * rest.sqrt()).max(if cell.fract() == 0.0 { 1.0 } else { 0.0 });
                bits += (1.0 + size / step).log2();
                (own_squares, all_squares) = (own_squares + cell * cell, all_squares + squares);
            }
        }
        // A running sum of signed values passes close to an ordinary line now and then, but a total is far larger.
        4.0 * own_squares >= all_squares && bits > EVIDENCE + (self.lines as f64).log2() + 8.0 * exceptions as f64
    }
}
