package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// sources are where other software keeps a broker's settings, best first. Each
// returns a layer with no values if it finds nothing.
var sources = []func(machine) (*layer, error){
	machine.namedSecret,
	machine.appURL,
	machine.rabtap,
	machine.rabbitmqadmin,
	machine.officialImage,
	machine.bitnamiImage,
	machine.localNode,
	machine.bitnamiLogin,
	machine.mountedSecret,
}

// discover adds the sources that are about the same broker as the layers so far.
// It reads those that are not needed too, to say that they are left out.
func (s *stack) discover(m machine) error {
	for _, source := range sources {
		l, err := source(m)
		if err == nil {
			err = l.parse()
		}
		if err != nil {
			if !s.has("url", "api") {
				return err
			}
			// Another program's settings must not stand in the way of a given address.
			l = newLayer("")
			l.note("Passed over: %s.", firstLine([]byte(err.Error())))
		}
		l.local = !l.hasAddress()
		if s.has("url", "api") && (s.has(amqpLoginKeys...) || s.has(secretForms("api_password")...)) {
			s.addOtherAddress(l)
		} else {
			s.addWhole(l)
		}
	}
	return nil
}

// amqpLoginKeys are the keys of which any one is enough to log in to AMQP.
var amqpLoginKeys = slices.Concat(secretForms("password"), secretForms("token"), []string{"auth"})

// addWhole adds a source while the address or the login is still unknown.
func (s *stack) addWhole(l *layer) {
	s.warnings, l.notes = append(s.warnings, l.notes...), nil
	if len(l.values) == 0 {
		return
	}
	if why := s.disagreement(l); why != "" {
		s.passOver(l, why, keys...)
		return
	}
	s.layers = append(s.layers, l)
}

// addOtherAddress adds a source once there is an address and a login. All that
// it may add is the address of the other protocol, which would else be guessed,
// and what belongs to that address.
func (s *stack) addOtherAddress(l *layer) {
	s.remarks, l.notes = append(s.remarks, l.notes...), nil
	missing := "url"
	if s.has("url") {
		missing = "api"
	}
	const known = "the address and the login are already known"
	why := s.disagreement(l)
	if s.has(missing) || !l.has(missing) {
		s.omit(l, cmp.Or(why, known), keys...)
		return
	}
	ownLogin, unneeded := l.has("api_password"), []string{"url", "vhost", "user", "password", "auth"}
	if missing == "url" {
		ownLogin = l.has(amqpLoginKeys...) && !l.defaultLogin && !s.has(amqpLoginKeys...)
		unneeded = []string{"api", "api_user", "api_password"}
	}
	if !ownLogin {
		unneeded = append(unneeded, "user", "password", "auth", "api_user")
	}
	why = cmp.Or(why, s.whyUnsafe(l, missing, ownLogin))
	if why != "" {
		s.passOver(l, why+". If it is the same broker, set "+variableName(missing), keys...)
		return
	}
	s.omit(l, known, unneeded...)
	if !slices.ContainsFunc(slices.Concat(l.amqp, l.api), usesTLS) {
		s.omit(l, "its address has no TLS", "ca_file", "cert_file", "key_file")
	}
	s.layers = append(s.layers, l)
}

// whyUnsafe says why the missing address cannot be taken from l, although it is on the same host, or is "".
func (s *stack) whyUnsafe(l *layer, missing string, ownLogin bool) string {
	var given []*url.URL
	for _, higher := range s.layers {
		given = slices.Concat(given, higher.amqp, higher.api)
	}
	offered := l.amqp
	if missing == "api" {
		offered = l.api
	}
	switch {
	case !ownLogin && usesTLS(given[0]) && !all(offered, usesTLS):
		return "it would send the login without TLS"
	case len(l.amqp) == 0 && hostOf(given[0]) == "localhost" && offered[0].Port() == "15672" &&
		!slices.Contains([]string{"5672", "5671"}, given[0].Port()):
		return "beside a tunnel or a container on another port, 15672 may be another broker's"
	}
	return ""
}

func usesTLS(u *url.URL) bool { return strings.HasSuffix(u.Scheme, "s") }
