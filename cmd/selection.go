package cmd

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

const filterHelp = `A filter sees: ` + letter.Fields + `.
A missing field does not match. mentions looks in every field, as find does.
For example:

  reason == "rejected" && json.tenant_id == "acme"
  headers["x-retry-count"] >= 5 && age < duration("2h")
  error contains "timeout" && died >= "2026-03-01 04:00 UTC"
  mentions("48013")`

const scopeHelp = `Name several queues, or give --dead for every dead-letter queue. One that cannot
be read is named with its reason, the others go on, and the exit code is 3.`

// selection is the flags that say which messages a command means.
type selection struct {
	flags              *pflag.FlagSet
	request            inspect.Request
	filter             string
	since, until       string
	scanBytes, maxBody size

	dead, allVhosts bool
	deadByDefault   bool
}

// registerMatching adds the flags that apply to any message, wherever it comes from.
func (s *selection) registerMatching(c *cobra.Command, limit int) {
	s.flags, s.maxBody = c.Flags(), letter.DefaultMaxBody
	s.flags.StringVar(&s.filter, "filter", "", "select the messages for which `EXPR` is true")
	s.flags.IntVar(&s.request.Limit, "limit", limit, "select at most `N` messages")
	s.flags.Var(&s.maxBody, "max-body", "decompress a body to at most `SIZE`; above 64MiB, also the memory for decoding")
	registerBodies(s.flags, &s.request)
}

// register adds the flags. Those about reading a queue are left out for a file.
func (s *selection) register(c *cobra.Command, limit int, ofQueue bool) {
	s.registerMatching(c, limit)
	s.flags.StringSliceVar(&s.request.IDs, "id", nil,
		"select the message with this `ID`, as peek shows it; may be repeated")
	s.flags.StringVar(&s.since, "since", "",
		"select what died at or after `TIME`: 04:00, \"2026-03-01 04:00 UTC\", or a duration ago such as 2h")
	s.flags.StringVar(&s.until, "until", "", "select what died before `TIME`")
	if ofQueue {
		s.flags.IntVar(&s.request.Scan, "scan", 0,
			"look at no more than `N` messages of each queue (default: all that the broker can spare the memory for)")
		s.flags.Var(&s.scanBytes, "scan-bytes",
			"hold at most `SIZE` of messages unacked (default: what the broker can spare)")
		s.flags.BoolVar(&s.request.Rotate, "rotate", false,
			"go past what the broker can spare to hold, by moving what stays to the back of a classic queue")
		s.flags.BoolVar(&s.request.LiftLimit, "lift-limit", false,
			"first set a policy that takes the queue's delivery limit away")
		s.flags.StringVar(&s.request.From, "from", "",
			"in a stream, begin at `START`: first, last, an offset, a time or a duration ago")
	}
}

// registerScope lets a command take several queues. With deadByDefault, naming none means every dead-letter queue.
func (s *selection) registerScope(c *cobra.Command, deadByDefault bool) {
	s.deadByDefault = deadByDefault
	c.Flags().BoolVar(&s.dead, "dead", false,
		"take every dead-letter queue, in place of QUEUE; retry lanes are left out")
	c.Flags().BoolVarP(&s.allVhosts, "all-vhosts", "A", false,
		"look for the queues in every vhost that the user may see")
	c.Flags().Lookup("dead").Hidden = deadByDefault
}

// scope is the queues that the arguments and the flags of registerScope mean.
func (s *selection) scope(queues []string) (inspect.Scope, error) {
	scope := inspect.Scope{Queues: queues, Dead: s.dead || s.deadByDefault && len(queues) == 0, AllVhosts: s.allVhosts}
	return scope, scope.Check()
}

// parse checks the flags. A script's unset variable must not widen a selection
// to the whole queue, so an empty or zero value is refused.
func (s *selection) parse(queue string, force bool) (req inspect.Request, err error) {
	req = s.request
	req.Queue, req.Force, req.ScanBytes, req.MaxBody = queue, force, int64(s.scanBytes), int64(s.maxBody)
	for flag, value := range map[string]int{"limit": req.Limit, "scan": req.Scan} {
		if s.flags.Changed(flag) && value < 1 {
			return req, problem.New(problem.Usage, "--%s must be 1 or more", flag)
		}
	}
	if s.flags.Changed("id") && len(req.IDs) == 0 {
		return req, problem.New(problem.Usage, "--id is empty")
	}
	for i, id := range req.IDs {
		req.IDs[i] = strings.ToLower(strings.TrimSpace(id))
	}
	now := time.Now()
	if req.Since, err = s.instant("since", s.since, now); err != nil {
		return req, err
	}
	if req.Until, err = s.instant("until", s.until, now); err != nil {
		return req, err
	}
	if s.flags.Changed("filter") {
		req.Filter, err = inspect.ParseFilter(s.filter)
	}
	return req, err
}

// instant is the value of --since or --until, or zero if the flag was not given.
func (s *selection) instant(flag, text string, now time.Time) (time.Time, error) {
	if !s.flags.Changed(flag) {
		return time.Time{}, nil
	}
	at, err := human.ParseTime(text, now)
	if err != nil {
		return at, problem.New(problem.Usage, "--%s: %w", flag, err)
	}
	return at, nil
}

// size is a flag's value in bytes.
type size int64

func (s *size) Type() string { return "size" }

func (s *size) String() string {
	if *s == 0 { // The help then shows no default.
		return ""
	}
	return strings.ReplaceAll(human.Bytes(int64(*s)), " ", "")
}

func (s *size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64/2 {
		return errors.New("write a size such as 512MiB")
	}
	*s = size(bytes)
	return nil
}
