package redrive

import (
	"context"
	"math"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker/publish"
	"github.com/bolthole-dev/bolthole/internal/scan"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/redrive/internal/planner"
)

// mostCachedAnswers bounds the broker's answers that a survey keeps. Routing keys can hold ids, so there may be one for
// every message.
const mostCachedAnswers = 10_000

// move is the planner's decision on a letter, with what a run needs to carry it out.
type move struct {
	planner.Move
	given       planner.Given
	transformed view.Transformed
	item        *scan.Item // nil in a plan
	to, then    []*target  // as in planner.Route
}

// decide asks the planner where each message goes, replacing any earlier decision. The planner's questions go to the
// broker together, so that one round trip serves many letters.
func (d *decider) decide(ctx context.Context, moves []*move) error {
	s, current := d.survey, d.currentPlanner()
	if len(s.facts.Permissions)+len(s.facts.Counts) > mostCachedAnswers {
		clear(s.facts.Permissions)
		clear(s.facts.Counts)
	}
	for open := moves; len(open) > 0; {
		var questions []planner.Question
		var unanswered []*move
		for _, m := range open {
			m.Move = current.Decide(m.Letter, m.given)
			if len(m.Questions) > 0 {
				questions, unanswered = append(questions, m.Questions...), append(unanswered, m)
			} else if err := s.findTargets(ctx, m); err != nil {
				return err
			}
		}
		if err := s.answer(ctx, questions); err != nil {
			return err
		}
		open = unanswered
	}
	return nil
}

func (s *survey) findTargets(ctx context.Context, m *move) error {
	m.to, m.then = nil, nil
	if m.Stay != "" {
		return nil
	}
	var all []*target
	for _, name := range slices.Concat(m.Route.To, m.Route.Then) {
		t, err := s.target(ctx, name)
		if err != nil {
			return err
		}
		if why := t.NeverTakes(&m.Copy); why != "" {
			m.Stay = why
		}
		all = append(all, t)
	}
	m.to, m.then = all[:len(m.Route.To)], all[len(m.Route.To):]
	return nil
}

// answer asks the broker the planner's questions, and adds the answers to the facts. Without a publisher nothing can be
// probed: addresses and sizes are then assumed to be allowed, and another user's user_id is not.
func (s *survey) answer(ctx context.Context, questions []planner.Question) (err error) {
	facts, asked := &s.facts, map[planner.Question]bool{}
	var stateless []planner.MayPublish
	for _, question := range questions {
		if asked[question] {
			continue
		}
		asked[question] = true
		switch ask := question.(type) {
		case planner.CountOf:
			facts.Counts[string(ask)], err = s.count(string(ask))
		case planner.TakesBody:
			err = s.learnSize(ctx, int(ask))
		case planner.MayActAs:
			facts.Users[ask.User] = false
			if s.publisher != nil {
				facts.Users[ask.User], err = s.publisher.MayActAs(ctx, addressOf(ask.Via), ask.User)
			}
		case planner.MayPublish:
			facts.Permissions[ask] = planner.Permission{}
			if ask.Stateless {
				stateless = append(stateless, ask)
			} else if s.publisher != nil {
				refusal, keyChecked, failed := s.publisher.RefusalUnrouted(ctx, addressOf(ask))
				facts.Permissions[ask], err = permission(refusal, !keyChecked), failed
			}
		}
		if err != nil {
			return err
		}
	}
	return s.probe(ctx, stateless)
}

func (s *survey) learnSize(ctx context.Context, size int) error {
	if s.publisher == nil {
		s.facts.Sizes.Taken = math.MaxInt
		return nil
	}
	err := s.publisher.LearnSize(ctx, size)
	s.facts.Sizes = s.publisher.Sizes()
	return err
}

func (s *survey) probe(ctx context.Context, asks []planner.MayPublish) error {
	if s.publisher == nil || len(asks) == 0 {
		return nil
	}
	addresses := make([]publish.Address, len(asks))
	for i, ask := range asks {
		addresses[i] = addressOf(ask)
	}
	refusals, err := s.publisher.Refusals(ctx, addresses)
	for i, refusal := range refusals {
		s.facts.Permissions[asks[i]] = permission(refusal, false)
	}
	return err
}

func addressOf(ask planner.MayPublish) publish.Address {
	return publish.Address{Exchange: ask.Exchange, Key: ask.Key}
}

func permission(refusal error, keyUnchecked bool) planner.Permission {
	if refusal != nil {
		return planner.Permission{Refusal: refusal.Error()}
	}
	return planner.Permission{KeyUnchecked: keyUnchecked}
}
