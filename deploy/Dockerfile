# From the top of the checkout: docker build -f deploy/Dockerfile -t riffle .
FROM golang:1.26 AS build
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/...

# This base has certificate authorities, a /tmp for spilled state, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
# Name another command to run it: mapnode, reducenode or producer.
CMD ["riffle", "--help"]
