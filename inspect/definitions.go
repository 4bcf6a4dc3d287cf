package inspect

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/doctor"
	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/topology"
	"github.com/bolthole-dev/bolthole/internal/view"
)

const largestDefinitions = 64 << 20

// Definitions answer from a definitions file what Diagnose, Graph and Route answer from a broker.
type Definitions struct {
	Vhost    string // the one that is examined, or AllVhosts
	Warnings []string

	read       *mgmt.Definitions
	topologies map[string]*topology.Topology
	flags      []string // that lead a command to the file
}

// ReadDefinitions reads a file for one vhost, or for AllVhosts. With no vhost it takes the file's only one, or else
// "/". version, if not "", is that of the RabbitMQ to go by.
func ReadDefinitions(path string, vhost *string, version string) (*Definitions, error) {
	if version != "" && !broker.Version(version).AtLeast(3, 0) {
		return nil, problem.New(problem.Usage, "%q is not a version of RabbitMQ, such as 4.2", version)
	}
	doc, err := readText(path)
	if err != nil {
		return nil, problem.New(problem.Usage, "%w", err)
	}
	chosen := "/"
	if vhost != nil {
		chosen = *vhost
	}
	read, err := mgmt.ReadDefinitions(doc, cmp.Or(chosen, "/"), broker.Version(version))
	if err != nil {
		return nil, problem.New(problem.Usage, "%s: %w", path, err)
	}
	d := &Definitions{Vhost: chosen, read: read, topologies: topology.OfDefinitions(read), Warnings: read.Warnings}
	if !read.Version.AtLeast(0, 0) {
		d.Warnings = append(d.Warnings, "the file names no RabbitMQ version, so default delivery limits are not "+
			"checked; give --broker-version")
	}
	if vhost == nil && len(read.Vhosts) == 1 {
		d.Vhost = read.Vhosts[0]
	}
	d.flags = []string{"--definitions", path, "--vhost", d.Vhost}
	if d.Vhost != AllVhosts {
		maps.DeleteFunc(d.topologies, func(name string, _ *topology.Topology) bool { return name != d.Vhost })
	}
	if len(d.topologies) == 0 {
		return nil, problem.New(problem.Usage, "%s has no vhost %q", path, d.Vhost).
			Then("Name one with --vhost: %s", human.Some(read.Vhosts, 20))
	}
	return d, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	doc, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)),
		largestDefinitions+1))
	if len(doc) > largestDefinitions {
		return nil, fmt.Errorf("%s is larger than %s; export one vhost", path, human.Bytes(largestDefinitions))
	}
	return doc, err
}

// Diagnose runs the checks that need no live broker, and lists the others as skipped.
func (d *Definitions) Diagnose(ignore ...config.Ignore) *view.Diagnosis {
	facts := doctor.FactsOf(d.read, d.topologies)
	facts.Ignore = ignore
	return view.DiagnosisOf(facts)
}

// Graph is as the function of that name.
func (d *Definitions) Graph(names ...string) (view.Graph, error) {
	g, err := d.vhost().graph(names)
	g.Warnings = slices.Concat(d.Warnings, g.Warnings, []string{})
	return g, err
}

// Route is as the function of that name.
func (d *Definitions) Route(exchange, key string, headers amqp.Table) (view.Route, error) {
	return d.vhost().route(exchange, key, headers)
}

func (d *Definitions) vhost() vhostMap {
	return vhostMap{d.topologies[d.Vhost], d.Vhost, d.flags, func(string, ...string) []string { return nil }}
}
