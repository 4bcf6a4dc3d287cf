package scan

import (
	"slices"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// NewParser reads messages as a request and the client's context say. routes may be nil. Its error is one of usage.
func NewParser(c *broker.Client, req Request, routes framework.Routes) (p letter.Parser, err error) {
	profile, conventions := c.Profile(), req.Conventions
	if conventions == nil {
		for _, convention := range profile.Conventions {
			conventions = append(conventions, framework.Convention(convention))
		}
	}
	p = letter.Parser{Vhost: c.Vhost(), Frameworks: framework.NewReader(routes, conventions...), MaxBody: req.MaxBody}
	if p.Redaction, err = letter.NewRedaction(slices.Concat(profile.Redact, req.Redact)); err != nil {
		return p, err
	}
	var schemas []payload.SchemaFiles
	if len(req.Schemas.Flags()) > 0 {
		schemas = append(schemas, req.Schemas)
	}
	for _, s := range profile.Schemas {
		schemas = append(schemas, payload.SchemaFiles(s))
	}
	p.Schemas, err = payload.LoadCatalog(schemas...)
	return p, err
}
