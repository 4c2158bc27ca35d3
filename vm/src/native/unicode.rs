//! Case, normal forms and collation.

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering};
use icu_collator::{CollatorBorrowed, CollatorPreferences};
use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use mlua::{Function, Lua, LuaString, Result, Table};

use super::{Natives, cesu};

pub(super) fn install(natives: &Natives) -> Result<()> {
    natives.add("to_upper_case", |lua, text: LuaString| map_text(lua, &text, str::to_uppercase))?;
    natives.add("to_lower_case", |lua, text: LuaString| map_text(lua, &text, str::to_lowercase))?;
    natives.add("normalize", |lua, (text, form): (LuaString, String)| {
        map_text(lua, &text, |text| normalize(text, &form))
    })?;
    natives.add("collator", |lua, options: Table| collator(lua, &options))
}

/// Applies `change` to the stretches between lone surrogates, which stay as they are.
fn map_text(lua: &Lua, text: &LuaString, change: impl Fn(&str) -> String) -> Result<LuaString> {
    let bytes = text.as_bytes();
    if let Ok(text) = str::from_utf8(&bytes) {
        return super::js_string(lua, &change(text));
    }
    let mut changed = Vec::with_capacity(bytes.len());
    let mut stretch = String::new();
    for decoded in char::decode_utf16(cesu::units(&bytes)) {
        match decoded {
            Ok(c) => stretch.push(c),
            Err(lone) => {
                changed.extend(change(&std::mem::take(&mut stretch)).encode_utf16());
                changed.push(lone.unpaired_surrogate());
            }
        }
    }
    changed.extend(change(&stretch).encode_utf16());
    lua.create_string(cesu::from_units(&changed))
}

fn normalize(text: &str, form: &str) -> String {
    match form {
        "NFD" => DecomposingNormalizerBorrowed::new_nfd().normalize(text),
        "NFKD" => DecomposingNormalizerBorrowed::new_nfkd().normalize(text),
        "NFKC" => ComposingNormalizerBorrowed::new_nfkc().normalize(text),
        _ => ComposingNormalizerBorrowed::new_nfc().normalize(text),
    }
    .into_owned()
}

/// A function that compares two strings in English, given the options of `Intl.Collator`.
fn collator(lua: &Lua, given: &Table) -> Result<Function> {
    let mut options = CollatorOptions::default();
    let sensitivity: Option<String> = given.get("sensitivity")?;
    options.strength = match sensitivity.as_deref() {
        Some("base" | "case") => Some(Strength::Primary),
        Some("accent") => Some(Strength::Secondary),
        _ => None,
    };
    options.case_level = (sensitivity.as_deref() == Some("case")).then_some(CaseLevel::On);
    options.alternate_handling =
        given.get::<bool>("ignorePunctuation")?.then_some(AlternateHandling::Shifted);
    let mut preferences = CollatorPreferences::default();
    preferences.numeric_ordering =
        given.get::<bool>("numeric")?.then_some(CollationNumericOrdering::True);
    preferences.case_first = match given.get::<Option<String>>("caseFirst")?.as_deref() {
        Some("upper") => Some(CollationCaseFirst::Upper),
        Some("lower") => Some(CollationCaseFirst::Lower),
        _ => None,
    };
    let collator = CollatorBorrowed::try_new(preferences, options).map_err(mlua::Error::runtime)?;
    lua.create_function(move |_, (a, b): (LuaString, LuaString)| {
        Ok(collator.compare(&cesu::to_str(&a.as_bytes()), &cesu::to_str(&b.as_bytes())) as i8)
    })
}
