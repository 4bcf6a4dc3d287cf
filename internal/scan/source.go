package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/broker/stream"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/topology"
)

// Source is a queue, a stream or a file that can be read any number of times.
type Source struct {
	Name   string
	Queue  mgmt.Queue // only a name without the management API; zero for a file
	Parser letter.Parser
	// Topology loads the vhost's topology when it is first needed.
	Topology func() (*topology.Topology, error)

	client *broker.Client
	// copies is how a stream or a file is read; it is nil for a queue.
	copies func(ctx context.Context, each func(*Item) (more bool)) error
	size   opt.Opt[int64] // of a stream or a file, in messages
	strays []string       // what a folder holds besides messages
}

// Copies reports whether reading can only copy messages, and never remove them.
func (s *Source) Copies() bool { return s.copies != nil }

func newSource(ctx context.Context, c *broker.Client, name string, req Request) (s *Source, err error) {
	if err := req.check(); err != nil {
		return nil, err
	}
	s = &Source{Name: name, client: c}
	s.Topology = sync.OnceValues(func() (*topology.Topology, error) { return topology.Load(ctx, c) })
	s.Parser, err = NewParser(c, req, routes{s})
	return s, err
}

// OpenQueue looks up the request's queue or stream. It reads no message.
func OpenQueue(ctx context.Context, c *broker.Client, req Request) (*Source, error) {
	s, err := newSource(ctx, c, req.Queue, req)
	if err != nil {
		return nil, err
	}
	from, err := stream.ParseStart(cmp.Or(req.From, "first"))
	if err != nil {
		return nil, err
	}
	s.Queue, err = mgmt.Of(c).Queue(ctx, req.Queue)
	if errors.Is(err, broker.ErrNoAPI) {
		noAPI := err
		s.Queue = mgmt.Queue{Name: req.Queue}
		s.Topology = func() (*topology.Topology, error) { return nil, noAPI }
		s.Parser, _ = NewParser(c, req, nil) // It has just worked.
	} else if err != nil {
		return nil, err
	}
	switch {
	case s.Queue.Type == mgmt.Stream, s.Queue.Type == "" && req.From != "":
		s.copies = func(ctx context.Context, each func(*Item) bool) error {
			return stream.Read(ctx, c, req.Queue, from, func(m message.Message, offset int64) (bool, error) {
				l := s.Parser.Parse(req.Queue, m)
				l.Offset = opt.Some(offset)
				return each(&Item{Letter: l}), nil
			})
		}
	case req.From != "":
		return nil, problem.New(problem.Usage, "--from is for streams, and %s is a %s queue", req.Queue, s.Queue.Type)
	}
	return s, nil
}

var errEnough = errors.New("enough")

// OpenFile checks all of a file or a folder, so that a fault late in it stops an import before it begins.
func OpenFile(ctx context.Context, c *broker.Client, name string, file io.ReadSeeker, req Request) (*Source, error) {
	s, err := newSource(ctx, c, name, req)
	if err != nil {
		return nil, err
	}
	input, err := message.Open(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	read := func(ctx context.Context, each func(message.Record) bool) error {
		err := input.Each(func(rec message.Record) error {
			if !each(rec) {
				return errEnough
			}
			return ctx.Err()
		})
		if err == nil || errors.Is(err, errEnough) {
			return nil
		}
		return fmt.Errorf("%s: %w", name, err)
	}
	s.size.Known = true
	s.strays = input.Strays
	if err := read(ctx, func(message.Record) bool { s.size.Value++; return true }); err != nil {
		return nil, err
	}
	s.copies = func(ctx context.Context, each func(*Item) bool) error {
		return read(ctx, func(rec message.Record) bool {
			l := s.Parser.Parse(rec.Queue, rec.Message)
			l.Caveats = rec.Caveats
			if rec.Vhost != "" && rec.Vhost != c.Vhost() {
				l.Caveats = append(l.Caveats, message.Caveat{
					Fields: []string{"vhost " + strconv.Quote(rec.Vhost)},
					Text:   "they were read there, and now go to another; --restore puts each back where it was",
				})
			}
			return each(&Item{Letter: l})
		})
	}
	return s, nil
}
