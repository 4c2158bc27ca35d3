//! The representations that the VM switches between must never show.

use serde_json::json;

use crate::{failure, output, run_within};

#[test]
fn strings_that_are_appended_to_keep_their_earlier_values() {
    let source = "
        const long = 'é'.repeat(300), box = {text: long};
        let text = long, seen = [];
        const grow = () => { text += 'b'; return 'c'; };
        text += 'a';
        text += grow();
        text = text + 1 + 2;
        box.text += 'a';
        const copy = {...box};
        box.text += (box.text += 'b', 'c');
        seen.push(text.length, box.text.length, typeof box.text);
        box.text += 'd';
        const json = JSON.stringify(box).slice(-5);
        box.text += 'e';
        Object.freeze(box);
        class Note { #text = long; add(more) { this.#text += more; return this; } get text() { return this.#text; } }
        const cleared = {text: long};
        cleared.text += 'x';
        cleared.text = undefined;
        const ends = [text, copy.text, box.text, new Note().add('p').add('q').text].map((it) => it.slice(300));
        return [seen, json, ends, cleared.text === undefined]";
    assert_eq!(
        output(source),
        json!([[304, 302, "string"], "acd\"}", ["ac12", "a", "acde", "pq"], true])
    );
}

#[test]
fn undefined_is_not_absence() {
    let source = "
        const child = Object.create({x: 1});
        child.x = 2;
        child.x = undefined;
        const list = [1, 2, 3], holes = new Array(2);
        list[0] = undefined;
        delete list[1];
        holes[1] = undefined;
        return [child.x === undefined, Object.keys(child), Object.keys(list), Object.keys(holes)]";
    assert_eq!(output(source), json!([true, ["x"], ["0", "2"], ["1"]]));
}

#[test]
fn output_is_json_with_whole_characters() {
    let source =
        r"return {pair: '😀', lone: 'a\ud800\\ud800', gone: undefined, big: 1e21, nan: NaN}";
    assert_eq!(
        output(source),
        json!({"pair": "😀", "lone": "a\u{fffd}\\ud800", "big": 1e21, "nan": null})
    );
    assert_eq!(output(r"return '\udc00'"), "\u{fffd}");
    assert_eq!(run_within(1 << 26, "return"), Ok(None));
}

#[test]
fn output_that_is_not_data_is_refused() {
    for (source, cause) in [
        ("return () => {}", "function"),
        ("const a = []; a.push(a); return a", "circular"),
        ("let a = []; for (let i = 0; i < 200; i++) a = [a]; return a", "nested"),
    ] {
        let message = failure(source).message;
        assert!(message.contains(cause) && !message.contains("Internal"), "{message}");
    }
}
