package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// layer holds the settings of one source, such as the flags or a context.
type layer struct {
	name   string
	values map[string]Value
	// outranked are values that lost to another of the same source, as a URL's vhost does to --vhost.
	outranked []Value
	notes     []string // about the parts of the source that could not be used

	defaultLogin bool  // its login is the broker's default user, which nobody chose for a client
	impliedUser  Value // whose password it holds, if no layer names a user

	amqp, api []*url.URL // set by parse
	apiIsRoot bool       // the API's path stands in place of /api, not before it
	local     bool       // it names no host, and is about the broker on this machine
}

func newLayer(name string) *layer { return &layer{name: name, values: map[string]Value{}} }

// set records a value, unless it is empty or the layer has one already.
func (l *layer) set(key, text, source string) {
	switch {
	case text == "":
	case l.has(key):
		l.outranked = append(l.outranked, Value{key, text, source})
	default:
		l.values[key] = Value{key, text, source}
	}
}

func (l *layer) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

func (l *layer) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return l.values[key].Text != "" })
}

func (l *layer) drop(keys ...string) {
	for _, key := range keys {
		delete(l.values, key)
	}
	l.outranked = slices.DeleteFunc(l.outranked, func(v Value) bool { return slices.Contains(keys, v.Key) })
}

// dropAddressAndLogin leaves only what is harmless when the layer is about another broker.
func (l *layer) dropAddressAndLogin() {
	l.drop(credentialKeys...)
	l.drop("url", "api", "insecure")
	l.amqp, l.api, l.local = nil, nil, false
}

func (l *layer) hasAddress() bool { return len(l.amqp)+len(l.api) > 0 }

// parse checks the values, and sets the keys that a URL holds, such as its user and vhost.
func (l *layer) parse() (err error) {
	if l.amqp, err = l.parseAMQP(); err != nil {
		return err
	}
	if l.api, err = l.parseAPI(); err != nil {
		return err
	}
	for _, key := range keys {
		v, ok := l.values[key]
		if !ok {
			continue
		}
		text, err := canonical(key, v.Text)
		if err != nil {
			return fmt.Errorf("%s: %s cannot be %q\n  It takes %w", v.Source, key, v.Text, err)
		}
		l.values[key] = Value{key, text, v.Source}
	}
	for _, secret := range secrets {
		given := slices.DeleteFunc(secretForms(secret), func(key string) bool { return !l.has(key) })
		if len(given) > 1 {
			return fmt.Errorf("%s: both %s are set; keep one", l.name, strings.Join(given[:2], " and "))
		}
	}
	return nil
}

// agreesWith reports whether l is about the broker that a higher layer names.
// Tunnels put many brokers on localhost, so there the port counts too.
func (l *layer) agreesWith(higher *layer) bool {
	if !higher.hasAddress() && !higher.local || !l.hasAddress() && !l.local {
		return true
	}
	mine := l.hosts()
	return all(higher.hosts(), func(host string) bool { return slices.Contains(mine, host) }) &&
		sameLocalPorts(higher.amqp, l.amqp) && sameLocalPorts(higher.api, l.api)
}

// namesOtherHost reports whether l names another host than lower does for the same protocol.
func (l *layer) namesOtherHost(lower *layer) bool {
	other := func(mine, theirs []*url.URL) bool {
		return len(theirs) > 0 && !all(mine, func(u *url.URL) bool {
			return slices.Contains(hostsOf(theirs), hostOf(u))
		})
	}
	return other(l.amqp, lower.amqp) || other(l.api, lower.api)
}

func (l *layer) hosts() []string {
	if l.local {
		return []string{"localhost"}
	}
	return hostsOf(slices.Concat(l.amqp, l.api))
}

// sameLocalPorts reports whether lower has each port that higher has on localhost.
func sameLocalPorts(higher, lower []*url.URL) bool {
	return len(lower) == 0 || all(higher, func(u *url.URL) bool {
		return hostOf(u) != "localhost" || slices.ContainsFunc(lower, func(v *url.URL) bool {
			return v.Port() == u.Port()
		})
	})
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
