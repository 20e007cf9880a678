# Only Go is needed, and for `make bench` DuckDB on the PATH.
export CGO_ENABLED = 0

.PHONY: build install demo live test lint bench chaos cluster dist

build:
	go build -o bin/ ./cmd/...

install:
	go install ./cmd/...

demo: build
	go run ./bench/genevents -gap-ms 20 9000 | bin/riffle run examples/top-pages/job.yaml --format table

live: build
	go build -o bin/ ./bench/genevents
	@bench/live/run.sh bin

# Most tests of real processes only wait, so more run at once than there are cores.
test:
	go test -parallel 6 ./...

# Over 1,000 faults, half on one server and half on three. It takes about ten minutes.
chaos:
	go test ./internal/e2e -run TestChaos -v -count 1 -timeout 2h -faults 504 $(ARGS)

lint:
	go vet ./...
	go tool -modfile=tools/go.mod golangci-lint run ./...

# For example: make bench ARGS='-all -runs 5'
bench: build
	go run ./bench $(ARGS)

# Three NATS servers and four nodes on loopback, with their data in build/cluster.
cluster: build
	go build -o build/nats-server github.com/nats-io/nats-server/v2
	PATH="$(CURDIR)/bin:$(CURDIR)/build:$$PATH" deploy/cluster.sh build/cluster

# Archives in build/dist. For example: make dist TARGETS='linux/arm64 darwin/amd64'
TARGETS = linux/amd64 darwin/arm64 windows/amd64
dist:
	deploy/dist.sh build/dist $(TARGETS)
