//! `gangway rasterise`: an SVG file as a PNG on stdout, for the engine.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use resvg::tiny_skia::{Color, Pixmap, Transform};
use resvg::usvg::{Options, Tree};

use super::terminal;
use crate::error::{Error, Result};

const MAX_SIDE: f32 = 2048.0;

/// The renderer runs no scripts and has no network. Only its access to other files needs turning off.
pub fn run(path: &Path) -> Result<()> {
    let mut options = Options::default();
    options.image_href_resolver.resolve_string = Box::new(|_, _| None);
    load_fonts(&mut options);
    let text = std::fs::read_to_string(path).map_err(Error::file("read", path))?;
    let tree = Tree::from_str(&text, &options).map_err(Error::file("draw", path))?;
    let (width, height) = (tree.size().width(), tree.size().height());
    let scale = (MAX_SIDE / width.max(height)).min(2.0);
    let pixmap = Pixmap::new((width * scale).ceil() as u32, (height * scale).ceil() as u32);
    let mut pixmap = pixmap.ok_or_else(|| Error::file("draw", path)("it has no area"))?;
    // Most drawings assume a light page, and DSH's may be dark.
    pixmap.fill(Color::WHITE);
    resvg::render(&tree, Transform::from_scale(scale, scale), &mut pixmap.as_mut());
    let png = pixmap.encode_png().map_err(Error::internal)?;
    terminal::print(|out| out.write_all(&png))
}

/// The renderer maps each generic family to one font, such as Arial, and drops the text if that is missing.
fn load_fonts(options: &mut Options) {
    let fonts = options.fontdb_mut();
    fonts.load_system_fonts();
    let installed: BTreeSet<_> =
        fonts.faces().flat_map(|face| &face.families).map(|(name, _)| name.clone()).collect();
    let first_of =
        |wanted: &str| wanted.split(", ").find(|name| installed.contains(*name)).map(str::to_owned);
    let Some(sans) =
        first_of("Arial, Helvetica, Liberation Sans, DejaVu Sans, Noto Sans").or(installed.first().cloned())
    else {
        return;
    };
    // Serif is also the renderer's last resort for a family that is not installed.
    fonts.set_serif_family(
        first_of("Times New Roman, Liberation Serif, DejaVu Serif, Noto Serif").unwrap_or(sans.clone()),
    );
    fonts.set_monospace_family(
        first_of("Courier New, Liberation Mono, DejaVu Sans Mono, Noto Sans Mono").unwrap_or(sans.clone()),
    );
    fonts.set_cursive_family(&sans);
    fonts.set_fantasy_family(&sans);
    fonts.set_sans_serif_family(&sans);
    options.font_family = sans;
}
