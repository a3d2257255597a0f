CARGO ?= cargo

.PHONY: build demo test bench build-tools test-tools

build: build-tools
	$(CARGO) build --release --locked

demo: build
	@scripts/demo.sh "$${CARGO_TARGET_DIR:-target}/release/tilecert"

test: build test-tools
	$(CARGO) test --locked

bench: test-tools
	$(CARGO) bench --locked --bench requirements

build-tools:
	@scripts/setup.sh build

# One after the other, since two runs of apt-get exclude each other.
test-tools: build-tools
	@scripts/setup.sh test
