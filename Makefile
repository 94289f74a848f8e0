# Each target sets up what it needs, inside ignored folders. It takes Rust, Python 3, and Node 22.19+ or Node 20 with micromamba.
DSH_VERSION := 0.2.1rc2
DSH := .local/dsh-$(DSH_VERSION)/.fetched
NODE_MODULES := node_modules/.package-lock.json

.PHONY: run demo bench soak fuzz dist test lint unit e2e format build tools

run: tools ## DSH Web on your own conversations and logins, in a DSH home of its own
	cargo build --locked --release
	node scripts/run.mjs

demo: build tools ## DSH Web on sample conversations and a scripted model
	node scripts/demo.mjs

bench: tools ## Gangway against its yardsticks; ROWS="list read" picks some. Takes 12 GB under .local/bench
	cargo build --locked --release
	BUILD=release node bench/run.mjs $(ROWS)

soak: tools ## 20 sessions of all agents and 1,000 turns, with random steers, stops, branches, changes of agent, kills and restarts
	cargo build --locked --release
	BUILD=release node bench/soak.mjs

fuzz: ## Fuzzes each reader and the frame parser; SECONDS=180 is the time for each
	cargo install --locked --root .local cargo-fuzz
	node fuzz/run.mjs $(SECONDS)

dist: ## A package for `dsh plugin add`, with this machine's executable inside
	cargo build --locked --release
	node scripts/dist.mjs $(or $(CARGO_TARGET_DIR),target)/release/gangway dist

test: lint unit e2e

lint: $(NODE_MODULES)
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	npx biome ci --error-on-warnings
	npx tsc

unit:
	cargo test --locked --workspace

e2e: build tools
	node --test --test-concurrency=2 --test-reporter=spec tests/e2e/agents/*.test.mjs tests/e2e/*.test.mjs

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
