# Each target sets up what it needs, inside ignored folders. It takes Rust, Python 3, and Node 22.19+ or Node 20 with micromamba.
DSH_VERSION := 0.2.1rc2
DSH := .local/dsh-$(DSH_VERSION)/.fetched
RELEASE := $(or $(CARGO_TARGET_DIR),target)/release/gangway
# A Linux executable that is linked statically runs on any distribution, however old its C library.
STATIC := $(if $(filter Linux,$(shell uname -s)),-C target-feature=+crt-static)
NODE_MODULES := node_modules/.package-lock.json

.PHONY: run demo picture bench soak fuzz dist release cross-check test lint unit e2e format build tools

run: release tools ## DSH Web on your own conversations and logins, in a DSH home of its own
	node scripts/run.mjs

demo: build tools ## DSH Web on sample conversations and a scripted model
	node scripts/demo.mjs

picture: build tools ## The README's picture, from the demo
	node scripts/picture.mjs

bench: release tools ## Gangway against its yardsticks; ROWS="list read" picks some. Takes 12 GB under .local/bench
	BUILD=release node bench/run.mjs $(ROWS)

soak: release tools ## 20 sessions of all agents and 1,000 turns, with random steers, stops, branches, changes of agent, kills and restarts
	BUILD=release node bench/soak.mjs

fuzz: ## Fuzzes each reader and the frame parser; SECONDS=180 is the time for each
	cargo install --locked --root .local cargo-fuzz
	node fuzz/run.mjs $(SECONDS)

dist: release ## The package, with this machine's executable inside
	node scripts/dist.mjs $(RELEASE) dist

release:
	cargo rustc --locked --release --bin gangway -- $(STATIC)
	$(if $(STATIC),! readelf --wide --program-headers --dynamic $(RELEASE) | grep -E 'INTERP|NEEDED')

# Nothing is linked, so `true` stands in for the C compilers that these targets would need.
cross-check: ## Type-checks the code for macOS and Windows
	for target in aarch64-apple-darwin x86_64-pc-windows-gnu; do \
	  rustup target add $$target && \
	  TARGET_CC=true TARGET_AR=true cargo clippy --locked --target $$target -- -D warnings || exit; \
	done

test: lint unit e2e

lint: $(NODE_MODULES)
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	npx biome ci --error-on-warnings
	npx tsc

unit:
	cargo test --locked --workspace

# `--all-targets` selects the dependencies' features as `cargo test` does, so that nothing is compiled twice.
e2e: tools
	cargo build --locked --workspace --all-targets
	node --test --test-concurrency=3 --test-reporter=spec tests/e2e/agents/*.test.mjs tests/e2e/*.test.mjs

format: $(NODE_MODULES)
	cargo fmt --all
	npx biome check --write

build:
	cargo build --locked

tools: $(DSH) $(NODE_MODULES)
	@node scripts/link-tools.mjs $(dir $(DSH))

$(DSH):
	python3 -m pip install --quiet --upgrade --target $(@D) deepseek-harness-runtime-bin==$(DSH_VERSION)
	touch $@

$(NODE_MODULES): package-lock.json
	npm ci
