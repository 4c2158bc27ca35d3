//! WHATWG URLs and query strings. A URL is held as its `href`.

use mlua::{Lua, LuaString, Result, Table};
use url::{Url, form_urlencoded, quirks};

use super::{Natives, js_string, rust_string};

pub(super) fn install(natives: &Natives) -> Result<()> {
    natives.add("parse_url", |lua, (input, base): (LuaString, Option<LuaString>)| {
        let input = rust_string(&input);
        let url = match base {
            Some(base) => Url::parse(&rust_string(&base)).and_then(|base| base.join(&input)),
            None => Url::parse(&input),
        };
        url.ok().map(|url| parts(lua, &url)).transpose()
    })?;
    natives.add("set_url_part", |lua, (href, part, value): (String, String, LuaString)| {
        let mut url = Url::parse(&href).map_err(mlua::Error::external)?;
        // A setter ignores a value that it cannot use.
        let _ = set_part(&mut url, &part, &rust_string(&value));
        parts(lua, &url)
    })?;
    natives.add("parse_query", |lua, query: LuaString| {
        let query = rust_string(&query);
        let texts = form_urlencoded::parse(query.as_bytes()).flat_map(<[_; 2]>::from);
        texts.map(|text| js_string(lua, &text)).collect::<Result<Vec<_>>>()
    })?;
    natives.add("encode_query_text", |_, text: LuaString| {
        Ok(form_urlencoded::byte_serialize(rust_string(&text).as_bytes()).collect::<String>())
    })
}

fn parts(lua: &Lua, url: &Url) -> Result<Table> {
    lua.create_table_from([
        ("href", quirks::href(url)),
        ("origin", &quirks::origin(url)),
        ("protocol", quirks::protocol(url)),
        ("username", quirks::username(url)),
        ("password", quirks::password(url)),
        ("host", quirks::host(url)),
        ("hostname", quirks::hostname(url)),
        ("port", quirks::port(url)),
        ("pathname", quirks::pathname(url)),
        ("search", quirks::search(url)),
        ("hash", quirks::hash(url)),
    ])
}

fn set_part(url: &mut Url, part: &str, value: &str) -> std::result::Result<(), ()> {
    match part {
        "protocol" => quirks::set_protocol(url, value)?,
        "username" => quirks::set_username(url, value)?,
        "password" => quirks::set_password(url, value)?,
        "host" => quirks::set_host(url, value)?,
        "hostname" => quirks::set_hostname(url, value)?,
        "port" => quirks::set_port(url, value)?,
        "pathname" => quirks::set_pathname(url, value),
        "search" => quirks::set_search(url, value),
        "hash" => quirks::set_hash(url, value),
        _ => return Err(()),
    }
    Ok(())
}
