package redrive

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/scan"
)

// findSections makes a part of the lines of each queue in a backup, which imports them to that queue. However many
// queues there are, each line is then read by one part only.
func (p *Plan) findSections(ctx context.Context) error {
	req := p.asked
	if _, err := scan.OpenFile(ctx, p.client, req.Queue, req.File, req.Request); err != nil {
		return err
	}
	notOurs := problem.New(problem.Usage, "--restore needs an export or a backup, in which each line names its queue, "+
		"and %s is none", req.Queue).Then("Name a target with --to-queue instead.")
	file, ok := req.File.(io.ReaderAt)
	if _, err := req.File.Seek(0, io.SeekStart); err != nil || !ok {
		return notOurs
	}
	sections := map[scan.Place]*section{}
	for dec, from := json.NewDecoder(req.File), int64(0); ; from = dec.InputOffset() {
		var line struct{ Queue, Vhost string }
		if err := dec.Decode(&line); errors.Is(err, io.EOF) {
			break
		} else if err != nil || line.Queue == "" {
			return notOurs
		}
		place := scan.Place{Vhost: cmp.Or(line.Vhost, p.client.Vhost()), Name: line.Queue}
		if sections[place] == nil {
			sections[place] = &section{file: file}
			to := req
			to.File, to.ToQueue, to.Restore = sections[place], place.Name, false
			p.addPart(place, to)
		}
		sections[place].add(from, dec.InputOffset())
	}
	p.groupByVhost()
	p.several, p.across = true, p.sharedVhost() == broker.AllVhosts || p.sharedVhost() != p.client.Vhost()
	return nil
}

// section reads some stretches of a file as if they were all of it.
type section struct {
	io.Reader
	file      io.ReaderAt
	stretches [][2]int64
}

func (s *section) add(from, to int64) {
	if last := len(s.stretches) - 1; last >= 0 && s.stretches[last][1] == from {
		s.stretches[last][1] = to
	} else {
		s.stretches = append(s.stretches, [2]int64{from, to})
	}
}

// Seek goes to the start, which must come before the first Read, and nowhere else.
func (s *section) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekStart {
		return 0, errors.ErrUnsupported
	}
	readers := make([]io.Reader, len(s.stretches))
	for i, stretch := range s.stretches {
		readers[i] = io.NewSectionReader(s.file, stretch[0], stretch[1]-stretch[0])
	}
	s.Reader = io.MultiReader(readers...)
	return 0, nil
}
