//! Keeps `plugin/wire.d.ts` equal to the Rust types. `UPDATE_WIRE=1 cargo test` rewrites it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use ts_rs::{TS, TypeVisitor};

#[derive(Default)]
pub struct File {
    types: BTreeMap<String, String>,
    methods: String,
}

impl File {
    pub fn method<Params: TS + 'static, Reply: TS + 'static, Item: TS + 'static>(&mut self, name: &str) {
        self.visit::<Params>();
        self.visit::<Reply>();
        self.visit::<Item>();
        let (params, reply, item) = (Params::name(), Reply::name(), Item::name());
        writeln!(self.methods, "  '{name}': {{ params: {params}; reply: {reply}; item: {item} }}").unwrap();
    }

    pub fn interface(&mut self, name: &str, declare: fn(&mut Self)) {
        writeln!(self.methods, "\nexport interface {name} {{").unwrap();
        declare(self);
        self.methods.push_str("}\n");
    }

    /// Fails unless `plugin/wire.d.ts` is this file.
    pub fn assert_is_current(self) {
        let head = "// Generated from the Rust types by `UPDATE_WIRE=1 cargo test`.\n\nimport type { DshEvent } from './dsh.js'\n\n";
        // Every count and time here is far below 2^53, and JSON has no bigint.
        let text = format!("{head}{}{}", self.types.into_values().collect::<String>(), self.methods)
            .replace("bigint", "number")
            .replace(" \n", "\n");

        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("plugin/wire.d.ts");
        if std::env::var_os("UPDATE_WIRE").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == text, "run `UPDATE_WIRE=1 cargo test`");
    }
}

impl TypeVisitor for File {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        T::visit_generics(self);
        if T::output_path().is_some() && !self.types.contains_key(&T::ident()) {
            self.types.insert(T::ident(), format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl()));
            T::visit_dependencies(self);
        }
    }
}
