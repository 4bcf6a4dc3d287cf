# An image for `kubectl debug`; docs/connecting.md shows its use.
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /bolthole ./cmd/bolthole

# Alpine, not scratch: `kubectl cp` needs tar to bring a backup out, and
# password commands and $EDITOR need a shell.
FROM alpine:3.22
COPY --from=build /bolthole /usr/local/bin/bolthole
# The pod decides the user id, and any user can write here.
ENV BOLTHOLE_STATE_DIR=/tmp/bolthole LANG=C.UTF-8
USER 65534:65534
CMD ["bolthole"]
