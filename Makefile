# Only Go is needed, and for `make bench` DuckDB on the PATH.
export CGO_ENABLED = 0

.PHONY: build install demo test lint bench

build:
	go build -o bin/ ./cmd/...

install:
	go install ./cmd/...

demo: build
	go run ./bench/genevents -gap-ms 20 9000 | bin/riffle run examples/top-pages/job.yaml --format table

test:
	go test ./...

lint:
	go vet ./...
	go tool -modfile=tools/go.mod golangci-lint run ./...

# For example: make bench ARGS='-all -runs 5'
bench: build
	go run ./bench $(ARGS)
