//! A Lua function may hold only so many constants, and jump only so far. So long code is cut into
//! regions.

use moonflow_graphs::plan::Span;

use super::Generator;
use super::syntax::list;

/// Code of more source bytes than the first of these is cut into regions of about the second.
const MAX_UNCUT_BYTES: u32 = 16 << 10;
const REGION_BYTES: u32 = 8 << 10;

/// The runs of `parts` that should each be a region, if they are too long together.
pub(super) fn cut<T>(parts: &[T], span_of: impl Fn(&T) -> Span) -> Option<Vec<&[T]>> {
    let size = |part: &T| span_of(part).end.saturating_sub(span_of(part).start) + 2;
    if parts.iter().map(size).sum::<u32>() <= MAX_UNCUT_BYTES {
        return None;
    }
    let (mut runs, mut start, mut filled) = (Vec::new(), 0, 0);
    for (position, part) in parts.iter().enumerate() {
        if filled > 0 && filled + size(part) > REGION_BYTES {
            runs.push(&parts[start..position]);
            (start, filled) = (position, 0);
        }
        filled += size(part);
    }
    runs.push(&parts[start..]);
    Some(runs)
}

impl Generator<'_> {
    /// Writes `parts` as one run, or as several in regions if they are long. A region has
    /// temporaries of its own, so `write` is told by what names it can reach those in `shared`.
    pub(super) fn in_runs<T, const N: usize>(
        &mut self,
        parts: &[T],
        span_of: impl Fn(&T) -> Span,
        shared: [&str; N],
        mut write: impl FnMut(&mut Self, [&str; N], &[T]),
    ) {
        let Some(runs) = cut(parts, span_of) else { return write(self, shared, parts) };
        let names = shared.map(|_| self.new_name("shared"));
        if N > 0 {
            self.line(format!("do local {} = {}", list(&names), list(shared)));
        }
        for run in runs {
            self.set_apart(|this| write(this, names.each_ref().map(String::as_str), run));
        }
        if N > 0 {
            self.line(format!("{} = {} end", list(shared), list(&names)));
        }
    }

    /// As [`Self::in_runs`], for parts that are written one by one.
    pub(super) fn each_part<T, const N: usize>(
        &mut self,
        parts: &[T],
        span_of: impl Fn(&T) -> Span,
        shared: [&str; N],
        mut write: impl FnMut(&mut Self, [&str; N], &T),
    ) {
        self.in_runs(parts, span_of, shared, |this, names, run| {
            for part in run {
                let height = this.height();
                write(this, names, part);
                this.release(height);
            }
        });
    }
}
