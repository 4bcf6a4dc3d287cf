package mgmt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// MoverKind tells shovels from federation links.
type MoverKind string

// The kinds of mover.
const (
	Shovel     MoverKind = "shovel"
	Federation MoverKind = "federation"
)

// Mover is a shovel or a federation link: a plugin's client that moves messages from one place to another.
type Mover struct {
	Kind     MoverKind
	Name     string // for a federation link, that of its upstream
	Vhost    string // in which it is defined; "" for a shovel in the configuration file
	Node     string
	State    string // running, flow, blocked, starting, terminated, shutdown, error or NotStarted; "" is unknown
	Reason   string // the broker's own words for why it does not run, if it has any
	From, To Endpoint
}

// NotStarted is the state of a shovel that is defined, and that no node reports.
const NotStarted = "not started"

// Halted reports whether the mover is known to move nothing now.
func (m Mover) Halted() bool { return !slices.Contains([]string{"", "running", "flow"}, m.State) }

// Endpoint is one end of a mover. It holds no part of a login. It is zero if the broker does not show it.
type Endpoint struct {
	Broker   string // host and port; "" for this broker
	Vhost    string
	Queue    string
	Exchange opt.Opt[string]
	Key      string
	Address  string // of an AMQP 1.0 node that is none of these
}

// In reports whether the end is in a vhost of this broker.
func (e Endpoint) In(vhost string) bool { return e.Broker == "" && e.Vhost == vhost && vhost != "" }

func (e Endpoint) String() string {
	what := "each message's own exchange"
	switch {
	case e == Endpoint{}:
		return "a place that the broker does not show"
	case e.Queue != "":
		what = "queue " + e.Queue
	case e.Exchange.Known:
		what = "exchange " + cmp.Or(e.Exchange.Value, "amq.default")
	case e.Address != "":
		what = "address " + e.Address
	}
	if e.Vhost != "" {
		what += " in vhost " + e.Vhost
	}
	if e.Broker != "" {
		what += " at " + e.Broker
	}
	return what
}

// Movers are the shovels and federation links, as far as the user may see them.
type Movers struct {
	All     []Mover
	Unknown []string // why some, or their states, may be missing
}

// Movers lists those that are defined in the client's vhost or have an end in it, and those whose place is unknown.
func (api API) Movers(ctx context.Context) Movers {
	r := &moverReader{API: api}
	// rabbit-hole cannot ask for single columns, and the whole of either answer is costly for a large cluster.
	r.plugins = sync.OnceValues(func() ([][]string, error) {
		return getList(ctx, api, "nodes", columns("enabled_plugins"), func(o object) []string {
			return o.texts("enabled_plugins")
		})
	})
	r.overview = sync.OnceValue(func() object {
		o, _ := api.getObject(ctx, "overview", columns("listeners,rabbitmq_version"))
		return o
	})
	all := slices.Concat(r.shovels(ctx), r.federationLinks(ctx))
	if vhost := api.client.Vhost(); vhost != broker.AllVhosts {
		all = slices.DeleteFunc(all, func(m Mover) bool {
			placeless := m.Vhost == "" && m.From == Endpoint{}
			return m.Vhost != vhost && !m.From.In(vhost) && !m.To.In(vhost) && !placeless
		})
	}
	slices.SortStableFunc(all, func(a, b Mover) int {
		return cmp.Or(cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.To.String(), b.To.String()))
	})
	return Movers{all, r.unknown}
}

type moverReader struct {
	API
	plugins  func() ([][]string, error) // of each node
	overview func() object
	unknown  []string
}

// unlisted records why the states of a kind of mover could not be read, unless no node can have any such mover.
func (r *moverReader) unlisted(kind MoverKind, plural string, err error) {
	switch {
	case errors.Is(err, broker.ErrForbidden):
		r.unknown = append(r.unknown, fmt.Sprintf("without the monitoring tag, the state of %s is unknown", plural))
	case !errors.Is(err, broker.ErrNotFound):
		cause, _, _ := strings.Cut(err.Error(), "\n")
		r.unknown = append(r.unknown, fmt.Sprintf("the state of %s is unknown: %s", plural, cause))
	case r.mayRun(kind):
		r.unknown = append(r.unknown,
			fmt.Sprintf("without the rabbitmq_%s_management plugin, the state of %s is unknown", kind, plural))
	}
}

// mayRun is false only if the nodes show their plugins, and none has one for this kind of mover.
func (r *moverReader) mayRun(kind MoverKind) bool {
	nodes, _ := r.plugins()
	plugins := slices.Concat(nodes...)
	return len(plugins) == 0 || strings.Contains(strings.Join(plugins, " "), string(kind))
}

// endpointAt reads the broker and the vhost from a URI.
func (r *moverReader) endpointAt(uri string) Endpoint {
	u, err := url.Parse(loginInURI.ReplaceAllString(uri, "://"))
	if err != nil || uri == "" {
		return Endpoint{Broker: "an unknown broker"}
	}
	end := Endpoint{Vhost: cmp.Or(strings.TrimPrefix(u.Path, "/"), "/")}
	port := cmp.Or(u.Port(), map[string]string{"amqps": "5671"}[u.Scheme], "5672")
	if u.Host != "" && !r.isThisBroker(u.Hostname(), port) {
		end.Broker = net.JoinHostPort(u.Hostname(), port)
	}
	return end
}

// isThisBroker reports whether an address, as a node would dial it, leads to this cluster.
func (r *moverReader) isThisBroker(host, port string) bool {
	loopback := host == "" || host == "localhost" || net.ParseIP(host).IsLoopback()
	if r.client == nil { // A definitions file has no broker to ask.
		return loopback && port == "5672"
	}
	if !loopback && slices.ContainsFunc(r.client.Options().AMQP, func(own string) bool {
		u, err := url.Parse(own)
		return err == nil && u.Hostname() == host && cmp.Or(u.Port(), "5672") == port
	}) {
		return true
	}
	listeners := readEach(r.overview()["listeners"], func(o object) object { return o })
	return slices.ContainsFunc(listeners, func(l object) bool {
		_, nodeHost, _ := strings.Cut(l.text("node"), "@")
		return l.digits("port") == port && (loopback || host == nodeHost)
	})
}

var (
	loginInURI = regexp.MustCompile(`://\S*@`)
	// An Erlang crash can quote a connection's parameters or a URI's query, and either may hold a password.
	mayBeSecret = regexp.MustCompile(`(?is)(?:amqp_params|password|\{plain,).*`)
)

// cleanReason makes one short line, without secrets, of the Erlang term that says why a mover stopped.
func cleanReason(term string) string {
	const longest = 200
	reason := mayBeSecret.ReplaceAllString(loginInURI.ReplaceAllString(term, "://"), "…")
	reason = strings.Join(strings.Fields(reason), " ")
	if strings.HasPrefix(reason, `"`) {
		reason = strings.Trim(reason, `"`)
	}
	if runes := []rune(reason); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return reason
}
