package letters

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/spool"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/tui/internal/draw"
	"github.com/bolthole-dev/bolthole/tui/internal/live"
)

func queueCount(g *group) draw.Line {
	if g.cause == nil {
		return draw.Dim.Of(draw.Unknown)
	}
	return draw.Plain.Of(view.If(g.cause.MoreQueues > 0, "≥") + human.Count(len(g.cause.Queues)))
}

func stoppedOrGoing(g *group) draw.Line {
	switch {
	case g.cause == nil || !g.cause.Stopped.Known:
		return draw.Dim.Of(draw.Unknown)
	case g.cause.Stopped.Value:
		return draw.Good.Of("stopped")
	}
	return draw.Warning.Of("going")
}

// describeCause tells what triage does of a cause: when it struck, what its letters share, and where they belong.
func (s *List) describeCause(g *group, first spool.Outline) (d draw.Document) {
	const mostNamed = 3
	c := *g.cause
	d.Add(g.heading())
	d.Field("when", draw.Plain.Of(view.CauseWhen(c, s.UI.Now())))
	d.Field("at the read", draw.Plain.Of(view.CauseState(c, s.shown.at)))
	for i, common := range c.Common {
		d.Field(view.If(i == 0, "in common"), draw.Strong.Of(view.CommonLine(common)))
	}
	if len(c.Common) == 0 {
		d.Field("in common", draw.Dim.Of("nothing was found that sets them apart"))
	}
	c.Origins = slices.Clone(c.Origins)
	for i, origin := range c.Origins {
		if row := s.UI.Live.Rows[live.QueueAt(origin.Vhost, origin.Name)]; row != nil {
			c.Origins[i].Consumers = row.Consumers
		}
	}
	d.Field("failed in", draw.Plain.Of(view.CauseOrigins(c, mostNamed)))
	if s.Scope.Several() {
		var queues []string
		for _, q := range c.Queues {
			queues = append(queues, q.Name)
		}
		d.Field("now in", draw.Plain.Of(human.Some(queues, mostNamed)))
	}
	s.describeFirst(&d, g, first)
	return d
}
