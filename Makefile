# Each target that needs one gets a real RabbitMQ by itself; see internal/node.
WITH_NODE = go run ./internal/node/withnode
PACKAGES = ./...
SYSTEM =

.PHONY: build demo unit test chaos bench interop

build:
	CGO_ENABLED=0 go build -trimpath -o bin/bolthole ./cmd/bolthole

demo: build
	bin/bolthole demo $(SYSTEM)

# The home holds no RabbitMQ, so a test that forgets to skip fails instead of starting one.
unit:
	BOLTHOLE_RABBITMQ_HOME=/nonexistent go test -short $(TESTFLAGS) $(PACKAGES)

# Tests mostly wait for the broker, so more of them run at once than a small machine has cores.
test:
	$(WITH_NODE) go test -parallel 6 $(TESTFLAGS) $(PACKAGES)

chaos:
	$(WITH_NODE) go test -tags chaos -run TestChaos -count 1 -p 1 -timeout 90m -v $(TESTFLAGS) ./...

bench:
	$(WITH_NODE) go test -tags bench -count 1 -timeout 90m -v $(TESTFLAGS) ./test/bench

interop:
	$(WITH_NODE) test/interop/run
