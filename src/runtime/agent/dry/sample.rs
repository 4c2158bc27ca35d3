//! Makes up a value that satisfies a JSON Schema.

use serde_json::{Map, Value, json};

use super::pattern;
use crate::runtime::agent::schema::Schema;

/// Items in a made-up array: enough to show a fan-out.
const ITEMS: usize = 2;
/// Below this depth only what is required is made, so that recursive schemas end.
const GENEROUS_DEPTH: usize = 6;
const DEEPEST: usize = 32;
const MOST_VALUES: usize = 100_000;
/// Each try takes other choices, for the keywords that only validation understands, such as `not`.
const TRIES: usize = 8;

type Keywords = Map<String, Value>;

/// Always the same value for one schema; `None` if no try satisfied it.
pub fn sample(schema: &Schema) -> Option<Value> {
    let tries =
        [GENEROUS_DEPTH, 0].into_iter().flat_map(|depth| (0..TRIES).map(move |n| (depth, n)));
    tries
        .map(|(generous_depth, variant)| {
            let mut maker = Maker { root: schema.json(), generous_depth, values_left: MOST_VALUES };
            maker.value(schema.json(), Place { name: "answer", depth: 0, variant })
        })
        .find(|value| schema.accepts(value))
}

#[derive(Clone, Copy)]
struct Place<'a> {
    /// The nearest property.
    name: &'a str,
    depth: usize,
    /// Differs between the items of an array.
    variant: usize,
}

struct Maker<'a> {
    root: &'a Value,
    generous_depth: usize,
    values_left: usize,
}

impl Maker<'_> {
    fn value(&mut self, schema: &Value, place: Place) -> Value {
        if place.depth > DEEPEST || self.values_left == 0 {
            return Value::Null;
        }
        self.values_left -= 1;
        let mut keywords = Keywords::new();
        self.gather(schema, place, &mut keywords, &mut Vec::new());
        if let Some(constant) = keywords.get("const") {
            return constant.clone();
        }
        if let Some(hint) = keywords.get("default").or(list(&keywords, "examples").first())
            && self.is_generous(place)
            && !is_blank(hint)
        {
            return hint.clone();
        }
        if let Some(choice) = list(&keywords, "enum").iter().cycle().nth(place.variant) {
            return choice.clone();
        }
        match type_of(&keywords) {
            "object" => self.object(&keywords, place),
            "array" => self.array(&keywords, place),
            "integer" => number(&keywords, place, true),
            "number" => number(&keywords, place, false),
            "boolean" => place.variant.is_multiple_of(2).into(),
            "null" => Value::Null,
            _ => string(&keywords, place).into(),
        }
    }

    /// Flattens `$ref`, `allOf` and one choice of `anyOf` and `oneOf` into `keywords`.
    fn gather(
        &self,
        schema: &Value,
        place: Place,
        keywords: &mut Keywords,
        seen: &mut Vec<String>,
    ) {
        let Some(schema) = schema.as_object() else { return };
        for (key, value) in schema {
            merge(keywords, key, value);
        }
        if let Some(reference) = schema.get("$ref").and_then(Value::as_str)
            && !seen.iter().any(|earlier| earlier == reference)
            && let Some(target) = self.root.pointer(reference.trim_start_matches('#'))
        {
            seen.push(reference.into());
            self.gather(target, place, keywords, seen);
        }
        let chosen = ["anyOf", "oneOf"].map(|key| self.choose(list(schema, key), place));
        for part in list(schema, "allOf").iter().chain(chosen.into_iter().flatten()) {
            self.gather(part, place, keywords, seen);
        }
    }

    fn choose<'s>(&self, choices: &'s [Value], place: Place) -> Option<&'s Value> {
        let wanted = |choice: &&Value| {
            if self.is_generous(place) { choice["type"] != "null" } else { !has_reference(choice) }
        };
        let preferred = choices.iter().filter(wanted).cycle().nth(place.variant);
        preferred.or_else(|| choices.iter().cycle().nth(place.variant))
    }

    fn is_generous(&self, place: Place) -> bool {
        place.depth < self.generous_depth
    }

    fn object(&mut self, keywords: &Keywords, place: Place) -> Value {
        let declared = keywords.get("properties").and_then(Value::as_object);
        let others = keywords.get("additionalProperties").unwrap_or(&Value::Null);
        let offered = if self.is_generous(place) { declared } else { None };
        let optional = offered.into_iter().flat_map(Map::keys);
        let required = list(keywords, "required").iter().filter_map(Value::as_str);
        let mut names: Vec<String> = optional.cloned().chain(required.map(Into::into)).collect();
        let is_dictionary = declared.is_none() && others.is_object() && self.is_generous(place);
        let least = count(keywords, "minProperties").unwrap_or(usize::from(is_dictionary));
        names.extend((names.len()..least).map(|n| format!("key{}", n + 1)));
        let mut object = Map::new();
        for name in &names {
            let schema = declared.and_then(|declared| declared.get(name)).unwrap_or(others);
            if !object.contains_key(name) && *schema != false {
                let place = Place { name, depth: place.depth + 1, ..place };
                object.insert(name.clone(), self.value(schema, place));
            }
        }
        object.into()
    }

    fn array(&mut self, keywords: &Keywords, place: Place) -> Value {
        let tuple = match list(keywords, "prefixItems") {
            [] => list(keywords, "items"),
            prefix => prefix,
        };
        let rest = keywords.get("contains").or(keywords.get("items")).unwrap_or(&Value::Null);
        let wanted = match tuple.len() {
            0 if self.is_generous(place) => ITEMS,
            length => length,
        };
        let length = wanted
            .max(count(keywords, "minItems").unwrap_or(0))
            .min(count(keywords, "maxItems").unwrap_or(MOST_VALUES))
            .min(self.values_left);
        let item = |index| {
            let place = Place { depth: place.depth + 1, variant: place.variant + index, ..place };
            self.value(tuple.get(index).unwrap_or(rest), place)
        };
        (0..length).map(item).collect()
    }
}

fn merge(keywords: &mut Keywords, key: &str, value: &Value) {
    match (key, keywords.get_mut(key), value) {
        ("required", Some(Value::Array(names)), Value::Array(more)) => names.extend(more.clone()),
        ("properties", Some(Value::Object(properties)), Value::Object(more)) => {
            for (name, schema) in more {
                let earlier = properties.entry(name).or_insert(Value::Bool(true));
                *earlier = json!({ "allOf": [earlier.take(), schema] });
            }
        }
        _ => {
            keywords.insert(key.into(), value.clone());
        }
    }
}

/// A default such as `[]` would hide a fan-out.
fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

fn has_reference(schema: &Value) -> bool {
    match schema {
        Value::Object(map) => map.contains_key("$ref") || map.values().any(has_reference),
        Value::Array(items) => items.iter().any(has_reference),
        _ => false,
    }
}

fn list<'a>(keywords: &'a Keywords, key: &str) -> &'a [Value] {
    keywords.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn count(keywords: &Keywords, key: &str) -> Option<usize> {
    Some((keywords.get(key)?.as_f64()? as usize).min(MOST_VALUES))
}

fn type_of(keywords: &Keywords) -> &str {
    let has = |keys: &[&str]| keys.iter().any(|key| keywords.contains_key(*key));
    match keywords.get("type") {
        Some(Value::String(name)) => name,
        Some(Value::Array(names)) => {
            names.iter().filter_map(Value::as_str).find(|name| *name != "null").unwrap_or("null")
        }
        _ if has(&["properties", "required", "additionalProperties"]) => "object",
        _ if has(&["items", "prefixItems", "minItems"]) => "array",
        _ if has(&["minimum", "maximum", "multipleOf"]) => "number",
        _ => "string",
    }
}

fn number(keywords: &Keywords, place: Place, is_integer: bool) -> Value {
    let get = |key| keywords.get(key).and_then(Value::as_f64);
    let step = get("multipleOf").unwrap_or(1.0);
    let above = get("exclusiveMinimum");
    let below = get("exclusiveMaximum");
    // In steps.
    let lowest = above.map_or(f64::MIN, |bound| (bound / step).floor() + 1.0);
    let lowest = get("minimum").map_or(lowest, |bound| lowest.max((bound / step).ceil()));
    let highest = below.map_or(f64::MAX, |bound| (bound / step).ceil() - 1.0);
    let highest = get("maximum").map_or(highest, |bound| highest.min((bound / step).floor()));
    let value = match (above.or(get("minimum")), below.or(get("maximum"))) {
        (Some(low), Some(high)) if lowest > highest && !is_integer => low.midpoint(high),
        _ => (lowest.max(1.0) + place.variant as f64).min(highest) * step,
    };
    if value == value as i64 as f64 { (value as i64).into() } else { value.into() }
}

fn string(keywords: &Keywords, place: Place) -> String {
    let least = count(keywords, "minLength").unwrap_or(0);
    let pattern = keywords.get("pattern").and_then(Value::as_str);
    if let Some(text) = pattern.and_then(|source| pattern::matching(source, least, place.variant)) {
        return text;
    }
    let n = place.variant + 1;
    let text = match keywords.get("format").and_then(Value::as_str).unwrap_or_default() {
        "date" => format!("{}-01-01", 2000 + n),
        "date-time" => format!("{}-01-01T00:00:00Z", 2000 + n),
        "time" => format!("00:00:{:02}Z", n % 60),
        "duration" => format!("P{n}D"),
        "email" | "idn-email" => format!("user{n}@example.com"),
        "hostname" | "idn-hostname" => format!("host{n}.example.com"),
        "ipv4" => format!("192.0.2.{}", n % 256),
        "ipv6" => format!("2001:db8::{n:x}"),
        "uri" | "url" | "uri-reference" | "uri-template" | "iri" | "iri-reference" => {
            format!("https://example.com/{n}")
        }
        "json-pointer" => format!("/{n}"),
        "relative-json-pointer" => n.to_string(),
        "uuid" => format!("00000000-0000-4000-8000-{n:012x}"),
        _ => format!("dry-run {} {n}", place.name),
    };
    let length = text.chars().count();
    // The end is kept, since the number there tells items apart.
    let excess = length.saturating_sub(count(keywords, "maxLength").unwrap_or(length));
    text.chars()
        .skip(excess)
        .chain(std::iter::repeat_n('.', least.saturating_sub(length)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn made_up(schema: Value) -> Option<Value> {
        sample(&Schema::compile(schema).unwrap())
    }

    #[test]
    fn arrays_have_distinct_items_and_optional_properties_are_filled() {
        let item =
            json!({"properties": {"id": {"type": "string"}, "risk": {"enum": ["high", "low"]}}});
        let schema = json!({"properties": {"ok": {"type": "boolean"}, "bugs": {"items": item}}});
        let bugs =
            json!([{"id": "dry-run id 1", "risk": "high"}, {"id": "dry-run id 2", "risk": "low"}]);
        assert_eq!(made_up(schema), Some(json!({"ok": true, "bugs": bugs})));
    }

    #[test]
    fn a_default_or_an_example_is_taken_unless_it_is_blank() {
        assert_eq!(made_up(json!({"type": "boolean", "default": false})), Some(json!(false)));
        assert_eq!(made_up(json!({"examples": ["a"]})), Some(json!("a")));
        assert_eq!(made_up(json!({"items": {"const": 1}, "default": []})), Some(json!([1, 1])));
    }

    #[test]
    fn constraints_are_met() {
        let tree =
            json!({"required": ["kids"], "properties": {"kids": {"items": {"$ref": "#/$defs/t"}}}});
        let link = json!({"anyOf": [{"$ref": "#"}, {"type": "null"}]});
        for schema in [
            json!({"type": "integer", "minimum": 7.5, "exclusiveMaximum": 9}),
            json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}),
            json!({"type": "integer", "maximum": -3, "multipleOf": 5}),
            json!({"type": "string", "minLength": 300}),
            json!({"type": "string", "maxLength": 2}),
            json!({"type": "string", "pattern": "^[A-Z]{2,}-\\d+(\\.\\w+)?$", "minLength": 9}),
            json!({"type": "array", "items": {"pattern": "^(x|y)[0-9]$"}, "uniqueItems": true, "minItems": 5}),
            json!({"type": "array", "prefixItems": [{"const": 1}, {"type": "null"}], "items": false}),
            json!({"type": "object", "additionalProperties": {"type": "integer"}, "minProperties": 3}),
            json!({"allOf": [{"required": ["a"]}, {"properties": {"a": {"type": "integer"}}}]}),
            json!({"oneOf": [{"type": "integer"}, {"type": "number"}, {"type": "boolean"}]}),
            json!({"enum": ["a", "b"], "not": {"const": "a"}}),
            json!({"$ref": "#/$defs/t", "$defs": {"t": tree}}),
            json!({"type": "object", "required": ["next"], "properties": {"next": link}}),
        ] {
            assert!(made_up(schema.clone()).is_some(), "{schema}");
        }
        let formats = "date date-time time duration email idn-email hostname idn-hostname ipv4 ipv6 \
            uri uri-reference uri-template iri iri-reference uuid json-pointer relative-json-pointer regex";
        for format in formats.split(' ') {
            assert!(made_up(json!({"type": "string", "format": format})).is_some(), "{format}");
        }
    }

    #[test]
    fn a_schema_that_nothing_satisfies_gives_nothing() {
        assert_eq!(made_up(json!({"type": "integer", "minimum": 2, "maximum": 1})), None);
    }
}
