package journal

import (
	"time"

	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/payload"
)

// Options are all that a run was asked for, so that it can be resumed.
type Options struct {
	// Obstacle says why it cannot be, where the rest does not say all.
	Obstacle string `json:"obstacle,omitempty"`

	Vhost   string  `json:"vhost"`          // of the client
	File    string  `json:"file,omitempty"` // of an import, from any folder
	Sources []Reach `json:"sources"`

	Filter    string              `json:"filter,omitempty"`
	IDs       []string            `json:"ids,omitempty"`
	Since     time.Time           `json:"since,omitzero"`
	Until     time.Time           `json:"until,omitzero"`
	Limit     int                 `json:"limit,omitempty"`
	Scan      int                 `json:"scan,omitempty"`
	ScanBytes int64               `json:"scan_bytes,omitempty"`
	MaxBody   int64               `json:"max_body,omitempty"`
	Rotate    bool                `json:"rotate,omitempty"`
	SkipSent  bool                `json:"skip_sent,omitempty"`
	Schemas   payload.SchemaFiles `json:"schemas,omitzero"`
	Redact    []string            `json:"redact,omitempty"`

	Restore     bool              `json:"restore,omitempty"`
	ToQueue     string            `json:"to_queue,omitempty"`
	ToExchange  string            `json:"to_exchange,omitempty"`
	Key         string            `json:"key,omitempty"`
	EmptyKey    bool              `json:"empty_key,omitempty"`
	Rate        float64           `json:"rate,omitempty"`
	MaxDepth    int               `json:"max_depth,omitempty"`
	Canary      int               `json:"canary,omitempty"`
	CanaryWait  time.Duration     `json:"canary_wait_ns,omitempty"`
	SetHeaders  map[string]string `json:"set_headers,omitempty"`
	KeepRetries bool              `json:"keep_retries,omitempty"`
	Verbatim    bool              `json:"verbatim,omitempty"`
	MoveUserID  bool              `json:"move_user_id,omitempty"`
	Transform   string            `json:"transform,omitempty"`
}

// Reach is how much of one source a run covers.
type Reach struct {
	Place
	Depth opt.Opt[int] `json:"depth"`          // the messages that a queue had when the run began
	Most  opt.Opt[int] `json:"most"`           // those of them that a plan selected
	From  string       `json:"from,omitempty"` // where in a stream it began
}
