//! Looks for the next of some bytes.

use memchr::memchr3;

pub struct Stops {
    is_stop: [bool; 256],
    /// All of them, if they are so few that many bytes can be compared at once.
    few: Option<[u8; 3]>,
}

impl Stops {
    pub fn new(is_stop: impl Fn(u8) -> bool) -> Self {
        // CESU-8 has no higher bytes.
        let mut all = (0..0xF0).filter(|&byte| is_stop(byte));
        let few = [(); 3].map(|()| all.next().unwrap_or(u8::MAX));
        Self {
            is_stop: std::array::from_fn(|byte| is_stop(byte as u8)),
            few: all.next().is_none().then_some(few),
        }
    }

    /// The first from `at` on, or the end.
    #[inline(always)]
    pub fn next(&self, text: &[u8], at: usize) -> usize {
        let rest = &text[at..];
        let found = match self.few {
            Some([a, b, c]) => memchr3(a, b, c, rest),
            None => rest.iter().position(|&byte| self.is_stop[usize::from(byte)]),
        };
        at + found.unwrap_or(rest.len())
    }
}
