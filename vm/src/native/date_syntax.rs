//! What `Date.parse` reads: the standard's ISO form, and the free forms that Node also takes.

/// Fills `parts` with those of [`Parsed`], in order. Gives whether it has an offset, if it is a date.
pub(super) fn parse(text: &str, parts: &mut [i32; 8]) -> Option<bool> {
    let text = text.to_ascii_lowercase();
    let parsed = iso(&mut Cursor(&text)).or_else(|| free_form(&mut Cursor(&text)));
    let Parsed { date, time, offset } = parsed.filter(Parsed::is_in_range)?;
    parts[..3].copy_from_slice(&date);
    parts[3..7].copy_from_slice(&time);
    parts[7] = offset.unwrap_or(0);
    Some(offset.is_some())
}

struct Parsed {
    /// Year, month from 1, day.
    date: [i32; 3],
    /// Hour, minute, second, millisecond.
    time: [i32; 4],
    /// Minutes ahead of UTC; `None` for local time.
    offset: Option<i32>,
}

impl Parsed {
    fn is_in_range(&self) -> bool {
        matches!(self.date, [_, 1..=12, 1..=31])
            && matches!(self.time, [..24, ..60, ..60, _] | [24, 0, 0, 0])
    }
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, c: char) -> bool {
        self.0.strip_prefix(c).map(|rest| self.0 = rest).is_some()
    }

    fn run(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let (run, rest) = self.0.split_at(self.0.find(|c| !belongs(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        run
    }

    fn digits(&mut self) -> &'a str {
        self.run(|c| c.is_ascii_digit())
    }

    fn fixed(&mut self, width: usize) -> Option<i32> {
        Some(self.digits()).filter(|digits| digits.len() == width)?.parse().ok()
    }

    fn sign(&mut self) -> Option<i32> {
        if self.eat('+') { Some(1) } else { self.eat('-').then_some(-1) }
    }

    /// Two digits after `separator`, or `default` when that is missing.
    fn field(&mut self, separator: char, default: i32) -> Option<i32> {
        if self.eat(separator) { self.fixed(2) } else { Some(default) }
    }

    fn milliseconds(&mut self) -> Option<i32> {
        if !self.eat('.') {
            return Some(0);
        }
        let digits = Some(self.digits()).filter(|digits| !digits.is_empty())?;
        format!("{digits:0<3.3}").parse().ok()
    }

    /// `h`, `hhmm` or `hh:mm`, in minutes.
    fn offset(&mut self) -> Option<i32> {
        let digits = self.digits();
        let number = i32::from(digits.parse::<i16>().ok()?);
        match digits.len() {
            1 | 2 => Some(number * 60 + self.field(':', 0)?),
            3 | 4 => Some(number / 100 * 60 + number % 100),
            _ => None,
        }
    }
}

fn iso(text: &mut Cursor) -> Option<Parsed> {
    let year = match text.sign() {
        Some(sign) => text.fixed(6).filter(|year| sign > 0 || *year > 0)? * sign,
        None => text.fixed(4)?,
    };
    let date = [year, text.field('-', 1)?, text.field('-', 1)?];
    let mut parsed = Parsed { date, time: [0; 4], offset: Some(0) };
    if text.eat('t') {
        let hour = text.fixed(2).filter(|_| text.eat(':'))?;
        parsed.time = [hour, text.fixed(2)?, text.field(':', 0)?, text.milliseconds()?];
        parsed.offset = match text.sign() {
            Some(sign) if text.0.len() >= 4 => Some(sign * text.offset().filter(|n| *n < 1440)?),
            Some(_) => return None,
            None => text.eat('z').then_some(0),
        };
    }
    text.0.is_empty().then_some(parsed)
}

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

fn zone_hours(word: &str) -> Option<i32> {
    Some(match word {
        "z" | "ut" | "utc" | "gmt" => 0,
        "edt" => -4,
        "est" | "cdt" => -5,
        "cst" | "mdt" => -6,
        "mst" | "pdt" => -7,
        "pst" => -8,
        _ => return None,
    })
}

/// The pieces of a free-form date, as far as they have been read.
#[derive(Default)]
struct Pieces {
    numbers: Vec<i32>,
    month: Option<i32>,
    time: Option<[i32; 4]>,
    offset: Option<i32>,
}

fn free_form(text: &mut Cursor) -> Option<Parsed> {
    if text.0.starts_with("-000000") {
        return None;
    }
    let mut pieces = Pieces::default();
    while let Some(next) = text.0.chars().next() {
        match next {
            '0'..='9' => pieces.read_number(text)?,
            '+' | '-' if pieces.time.is_some() || pieces.offset == Some(0) => {
                pieces.offset = Some(text.sign()? * text.offset()?);
            }
            '+' | '-' | ')' if pieces.has_number() => return None,
            '(' => {
                text.run(|c| c != ')');
                text.eat(')');
            }
            _ if next.is_alphabetic() => pieces.read_word(text)?,
            _ => text.0 = &text.0[next.len_utf8()..],
        }
    }
    Some(Parsed {
        date: pieces.date()?,
        time: pieces.time.unwrap_or([0; 4]),
        offset: pieces.offset,
    })
}

impl Pieces {
    fn has_number(&self) -> bool {
        !self.numbers.is_empty() || self.time.is_some()
    }

    fn read_number(&mut self, text: &mut Cursor) -> Option<()> {
        let number = text.digits().parse().ok()?;
        if text.eat(':') {
            let minute = text.digits().parse().ok()?;
            let second = if text.eat(':') { text.digits().parse().ok()? } else { 0 };
            let time = [number, minute, second, text.milliseconds()?];
            return self.time.replace(time).is_none().then_some(());
        }
        text.eat('-');
        self.numbers.push(number);
        (self.numbers.len() <= 3).then_some(())
    }

    fn read_word(&mut self, text: &mut Cursor) -> Option<()> {
        let word = text.run(char::is_alphabetic);
        if let ("am" | "pm", Some([hour @ ..=12, ..])) = (word, &mut self.time) {
            *hour = *hour % 12 + if word == "pm" { 12 } else { 0 };
        } else if let Some((_, month)) = MONTHS.iter().zip(1..).find(|(m, _)| word.starts_with(*m))
        {
            self.month = Some(month);
            text.eat('-');
        } else if let Some(hours) = zone_hours(word).filter(|_| self.has_number()) {
            self.offset = Some(hours * 60);
        } else if self.has_number() || text.0.starts_with(|c: char| c.is_ascii_digit()) {
            // Other words may only lead, as a weekday does.
            return None;
        }
        Some(())
    }

    fn date(&self) -> Option<[i32; 3]> {
        let first = *self.numbers.first()?;
        let [second, third] = [1, 2].map(|index| self.numbers.get(index).copied().unwrap_or(1));
        let [year, month, day] = match (self.month, (1..=31).contains(&first)) {
            (None, true) => [third, first, second],
            (None, false) => [first, second, third],
            (Some(month), true) => [second, month, first],
            (Some(month), false) => [first, month, second],
        };
        let century = match year {
            0..50 => 2000,
            50..100 => 1900,
            _ => 0,
        };
        Some([century + year, month, day])
    }
}
