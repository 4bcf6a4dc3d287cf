package payload

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/snappy"
)

const avroMagic, avroSyncSize = "Obj\x01", 16

var errSeveralRecords = errors.New(`it is a list of records, as in json[0].name or any(json, .name == "x")`)

// container writes the one record of a container file, or else an array of its records.
func (r *avroReader) container() {
	r.take(int64(len(avroMagic)))
	var schemaText, codec []byte
	r.blocks(func() {
		switch key, value := r.utf8(), r.take(r.long()); key {
		case "avro.schema":
			schemaText = value
		case "avro.codec":
			codec = value
		}
	})
	marker := r.take(avroSyncSize)
	if !r.borrow(len(schemaText) * avroSchemaCost) {
		return
	}
	schema, err := carriedSchema(schemaText)
	if err != nil {
		r.fail(fmt.Errorf("its own schema is bad: %.200s", err.Error()))
		return
	}
	var records int64
	r.open('[')
	for len(r.rest) > 0 && r.err == nil {
		count, packed := r.long(), r.take(r.long())
		if !bytes.Equal(r.take(avroSyncSize), marker) {
			r.fail(errors.New("a block does not end with the file's marker"))
		}
		block := avroReader{r.writer, r.unpack(string(codec), packed)}
		block.repeat(count, func() { block.value(schema) })
		r.fail(whole(block.rest, nil))
		records += count
	}
	r.close(']')
	if records != 1 {
		r.nameless = errSeveralRecords
	} else if r.err == nil {
		r.json = r.json[1 : len(r.json)-1]
	}
}

// unpack decompresses a block. Every block stays counted, which also bounds the time that a bomb can take.
func (r *avroReader) unpack(codec string, packed []byte) (block []byte) {
	if r.err != nil {
		return nil
	}
	var err error
	before := r.doc.spent
	switch codec {
	case "", "null":
		return packed
	case "snappy":
		block, err = unsnap(r.doc, packed)
	case "deflate":
		block, err = r.doc.inflate(rawDeflate, packed, r.doc.budget)
	case "zstandard":
		block, err = r.doc.inflate("zstd", packed, r.doc.budget)
	default:
		err = fmt.Errorf("its codec %.20q is none of null, deflate, snappy and zstandard", codec)
	}
	r.scratch += r.doc.spent - before
	r.fail(err)
	return block
}

func unsnap(d *Document, packed []byte) ([]byte, error) {
	if len(packed) < crc32.Size {
		return nil, errCutShort
	}
	packed, sum := packed[:len(packed)-crc32.Size], packed[len(packed)-crc32.Size:]
	size, err := snappy.DecodedLen(packed)
	if err == nil {
		err = d.Spend(int64(size))
	}
	if err != nil {
		return nil, err
	}
	block, err := snappy.Decode(nil, packed)
	if err == nil && crc32.ChecksumIEEE(block) != binary.BigEndian.Uint32(sum) {
		err = errors.New("a block's checksum is wrong")
	}
	return block, err
}

// avroSchemaCost is what the library takes for each byte of a schema. mostCarried bounds the text of those kept.
const avroSchemaCost, mostCarried = 400, 128 << 10

// carried keeps the schemas of recent containers. Each message repeats its own, which takes longer than its data.
var carried struct {
	sync.Mutex
	schemas map[string]*avroType
	size    int
}

func carriedSchema(text []byte) (*avroType, error) {
	carried.Lock()
	defer carried.Unlock()
	if schema := carried.schemas[string(text)]; schema != nil {
		return schema, nil
	}
	schema, err := parseAvro(text)
	if err == nil && len(text) <= mostCarried {
		if carried.schemas == nil || carried.size+len(text) > mostCarried {
			carried.schemas, carried.size = map[string]*avroType{}, 0
		}
		carried.schemas[string(text)] = schema
		carried.size += len(text)
	}
	return schema, err
}
