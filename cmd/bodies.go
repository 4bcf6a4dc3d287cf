package cmd

import (
	"github.com/spf13/pflag"

	"github.com/bolthole-dev/bolthole/inspect"
)

// registerBodies adds the flags that say how messages are decoded and shown.
func registerBodies(f *pflag.FlagSet, req *inspect.Request) {
	f.StringArrayVar(&req.Schemas.Proto, "proto", nil,
		"decode Protobuf with `FILE`, a .proto or a descriptor set; may be repeated")
	f.StringArrayVar(&req.Schemas.ProtoPath, "proto-path", nil, "also look for .proto imports in `FOLDER`")
	f.StringVar(&req.Schemas.ProtoType, "proto-type", "", "the Protobuf type `NAME` of messages that name none")
	f.StringVar(&req.Schemas.Avro, "avro-schema", "", "decode Avro with the schema in `FILE`")
	f.StringArrayVar(&req.Redact, "redact", nil,
		"hide the value of `FIELD`, such as json.card, in all that is shown; may be repeated")
}
