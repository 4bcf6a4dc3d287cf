package redrive

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sort"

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
			p.addPart(place, req)
		}
		sections[place].add(from, dec.InputOffset())
	}
	for _, pt := range p.parts {
		s := sections[pt.place]
		pt.req.File, pt.req.ToQueue, pt.req.Restore = io.NewSectionReader(s, 0, s.size), pt.place.Name, false
	}
	p.groupByVhost()
	p.several, p.across = true, p.sharedVhost() != p.client.Vhost()
	return nil
}

// section is some stretches of a file, read as if they were all of it.
type section struct {
	file      io.ReaderAt
	stretches []stretch
	size      int64
}

// stretch is the bytes of a file from one place up to another. In its section they begin at start.
type stretch struct{ from, to, start int64 }

func (s *section) add(from, to int64) {
	if last := len(s.stretches) - 1; last >= 0 && s.stretches[last].to == from {
		s.stretches[last].to = to
	} else {
		s.stretches = append(s.stretches, stretch{from, to, s.size})
	}
	s.size += to - from
}

// ReadAt makes a section an io.ReaderAt.
func (s *section) ReadAt(p []byte, offset int64) (read int, err error) {
	first := sort.Search(len(s.stretches), func(i int) bool { return s.stretches[i].start > offset }) - 1
	for _, st := range s.stretches[first:] {
		from := st.from + offset + int64(read) - st.start
		want := int(max(min(int64(len(p)-read), st.to-from), 0))
		n, err := s.file.ReadAt(p[read:read+want], from)
		read += n
		if n < want {
			return read, err
		} else if read == len(p) {
			return read, nil
		}
	}
	return read, io.EOF
}
