//! What a person sees in a terminal.
#![cfg(test)]

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, PtySize, native_pty_system};
use serde_json::json;
use tempfile::TempDir;

use crate::add_conversation;
use crate::finding::{CART, three};

const PATIENCE: Duration = Duration::from_secs(60);

struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
}

impl Terminal {
    fn start(home: &TempDir, cols: u16, arguments: &str, variables: &[(&str, &str)]) -> Self {
        let pty = native_pty_system().openpty(PtySize { rows: 60, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_gangway"));
        command.env_clear();
        let path = home.path().to_str().unwrap();
        for (name, value) in [("HOME", path), ("PATH", path), ("TZ", "UTC")].iter().chain(variables) {
            command.env(name, value);
        }
        command.args(arguments.split(' '));
        let (child, mut screen) =
            (pty.slave.spawn_command(command).unwrap(), pty.master.try_clone_reader().unwrap());
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut bytes) {
                let _ = sender.send(bytes[..count].to_vec());
            }
        });
        Self {
            child,
            keyboard: pty.master.take_writer().unwrap(),
            output,
            parser: vt100::Parser::new(60, cols, 0),
        }
    }

    /// False once the program has closed the terminal.
    fn draw(&mut self) -> bool {
        match self.output.recv_timeout(PATIENCE) {
            Ok(bytes) => self.parser.process(&bytes),
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("nothing more came after:\n{}", self.text()),
        }
        true
    }

    fn text(&self) -> String {
        self.parser.screen().contents()
    }

    fn type_once(&mut self, is_ready: impl Fn(&str) -> bool, keys: &str) {
        while !is_ready(&self.text()) {
            assert!(self.draw(), "it ended with:\n{}", self.text());
        }
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    fn finish(mut self) -> (u32, vt100::Screen) {
        while self.draw() {}
        (self.child.wait().unwrap().exit_code(), self.parser.screen().clone())
    }
}

#[test]
fn no_line_is_wider_than_the_terminal() {
    let home = three();
    for width in [48, 61, 80, 120] {
        for arguments in ["list", "search rounding 折扣", "show 3f2a9c1e-77", "doctor"] {
            let (_, screen) = Terminal::start(&home, width, arguments, &[]).finish();
            let text = screen.contents();
            assert!(
                text.lines().count() > 2 && (0..60).all(|row| !screen.row_wrapped(row)),
                "{width}:\n{text}"
            );
        }
    }
    let now = (jiff::Timestamp::now() - Duration::from_secs(5 * 3600 + 60)).to_string();
    let cwd = home.path().join("notes").display().to_string();
    add_conversation(&home, "fresh", &now, &cwd, "Today", json!({ "type": "text", "text": "Yes" })).unwrap();
    insta::assert_snapshot!(Terminal::start(&home, 80, "list", &[]).finish().1.contents(), @r"
    KEY             UPDATED     STATUS  TITLE                           FOLDER
    pi:fresh        5h ago      ready   Today                           ~/notes
    pi:3f2a9c1e-77  2026-03-03  ready   修复购物车的折扣计算 so that …  /work/shop
    pi:3f2a9c1e-7b  2026-03-02  ready   A discount on the blog          …rk/shopping
    pi:90ffeedd     2026-03-01  ready   Tidy up                         …rk/shop/api
    ");
}

#[test]
fn a_match_is_highlighted_unless_colour_is_turned_off() {
    let home = three();
    let coloured = |variables| {
        let (_, screen) = Terminal::start(&home, 80, "search blog", variables).finish();
        let cells = (0..80).filter_map(|column| screen.cell(1, column));
        cells.filter(|it| it.fgcolor() != vt100::Color::Default).map(|it| it.contents()).collect::<String>()
    };
    assert_eq!([coloured(&[]), coloured(&[("NO_COLOR", "1")])], ["blog", ""]);
}

#[test]
fn show_goes_through_the_pager_unless_it_is_told_not_to() {
    let home = three();
    let is_paged = |arguments| {
        let pager = [("PAGER", "/bin/sed 's/^/paged /'")];
        Terminal::start(&home, 80, arguments, &pager).finish().1.contents().starts_with("paged Tidy up")
    };
    assert_eq!(["show 9", "show 9 --no-pager", "show 9 --json"].map(is_paged), [true, false, false]);
}

#[test]
fn a_command_without_a_key_lets_the_person_pick() {
    let home = three();
    for arguments in ["show", "export --to markdown"] {
        let mut terminal = Terminal::start(&home, 100, arguments, &[]);
        terminal.type_once(|screen| screen.contains("Tidy up"), "购车");
        terminal.type_once(|screen| !screen.contains("Tidy up") && screen.contains("很长的回答"), "\r");
        let (status, screen) = terminal.finish();
        assert!(status == 0 && screen.contents().contains(CART), "{}", screen.contents());
    }
    for arguments in ["import", "resume"] {
        let mut terminal = Terminal::start(&home, 100, arguments, &[]);
        terminal.type_once(|screen| screen.contains("Tidy up"), "\u{3}");
        let (status, screen) = terminal.finish();
        assert_eq!((status, &*screen.contents()), (1, "error: Nothing was picked."));
    }
}

#[test]
fn resume_runs_the_agent_in_its_folder() {
    let home = three();
    let (folder, agent) = (home.path().canonicalize().unwrap().join("my shop"), home.path().join("pi"));
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(&agent, "#!/bin/sh\necho \"$(pwd -P) $*\"; exit 7").unwrap();
    std::fs::set_permissions(&agent, PermissionsExt::from_mode(0o755)).unwrap();
    let cwd = folder.to_str().unwrap();
    add_conversation(
        &home,
        "here",
        "2026-03-01T10:00:00Z",
        cwd,
        "Hi",
        json!({ "type": "text", "text": "Hi" }),
    )
    .unwrap();
    let (status, screen) = Terminal::start(&home, 200, "resume here --run", &[]).finish();
    assert_eq!((status, screen.contents()), (7, format!("{cwd} --session here")));
}
