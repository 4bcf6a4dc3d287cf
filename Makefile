# Each target gets a real RabbitMQ by itself; see internal/node.
WITH_NODE = go run ./internal/node/withnode

.PHONY: build demo test chaos bench interop

build:
	CGO_ENABLED=0 go build -trimpath -o bin/bolthole ./cmd/bolthole

demo: build
	bin/bolthole demo

# The doctor's tests compare rates, which other packages' load would bend, so they run alone.
test:
	$(WITH_NODE) go test -parallel 6 $(TESTFLAGS) $$(go list ./... | grep -v /internal/doctor)
	$(WITH_NODE) go test -parallel 6 $(TESTFLAGS) ./internal/doctor

chaos:
	$(WITH_NODE) go test -tags chaos -run TestChaos -count 1 -p 1 -timeout 90m -v $(TESTFLAGS) ./...

bench:
	$(WITH_NODE) go test -tags bench -count 1 -timeout 90m -v $(TESTFLAGS) ./bench

interop:
	$(WITH_NODE) interop/run
