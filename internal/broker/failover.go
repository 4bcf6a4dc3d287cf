package broker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// unreachable says why the broker cannot be reached at one address. Another address may work.
type unreachable struct {
	address string
	cause   string
	next    string // what to try; may be empty

	timedOut, noListener bool
}

func (u *unreachable) Error() string { return u.address + ": " + u.cause }

// noneReachable holds the failure of each address.
type noneReachable []*unreachable

func (n noneReachable) Error() string {
	causes := make([]string, len(n))
	for i, u := range n {
		causes[i] = u.Error() + "; "
		if i+1 < len(n) && n[i+1].cause == u.cause {
			causes[i] = u.address + " and "
		}
	}
	return strings.TrimSuffix(strings.Join(causes, ""), "; ")
}

// tryEach calls try on each address until one is reachable. Each gets an equal
// share of the time left, so that a node that hangs cannot use it all.
func tryEach(ctx context.Context, addresses []string, try func(context.Context, string) error) error {
	deadline, _ := ctx.Deadline()
	var failures noneReachable
	for i, address := range addresses {
		share, cancel := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(len(addresses)-i))
		err := try(share, address)
		cancel()
		failure, ok := errors.AsType[*unreachable](err)
		if !ok {
			return err
		}
		failures = append(failures, failure)
	}
	return failures
}

// startingWith moves the address that last worked, if any, to the front.
func startingWith(first *string, addresses []string) []string {
	if first == nil {
		return addresses
	}
	i := max(0, slices.Index(addresses, *first))
	return slices.Concat(addresses[i:], addresses[:i])
}
