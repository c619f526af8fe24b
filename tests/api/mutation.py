"""Spoils a valid request at random, knowing only its descriptor and other valid requests."""

import math
from collections import defaultdict

from google.protobuf.descriptor import FieldDescriptor as Field

INT32 = [0, 1, 2, 3, 7, -1, -2, 1000, 2**31 - 1, -(2**31)]
INT64 = [*INT32, 2**31, 2**32 + 1, 10**9, 2**53, 2**62, 2**63 - 1, -(2**63)]
VALUES = {
    Field.CPPTYPE_BOOL: [False, True],
    Field.CPPTYPE_INT32: INT32,
    Field.CPPTYPE_INT64: INT64,
    Field.CPPTYPE_UINT32: [0, 1, 2**32 - 1],
    Field.CPPTYPE_UINT64: [0, 1, 2**64 - 1],
    Field.CPPTYPE_DOUBLE: [0, -0.0, 0.5, 1, 2, -1, 5e-324, 1e-200, 1e200, 1.7e308, math.nan],
    Field.CPPTYPE_STRING: ["", "a", "\0", "é😀\n", "^.*$", "x" * 5000],
}
VALUES[Field.CPPTYPE_DOUBLE] += [math.inf, -math.inf, -1.7e308]


class Spoiler:
    """Gives fields odd values, or what other valid requests have in a field of that name or type.

    The second takes each measure, item and collection into calls that were not made with it.
    """

    def __init__(self, requests, random):
        self.random, self.donors = random, defaultdict(list)
        for request in requests:
            for message in messages_in(request):
                for field, value in message.ListFields():
                    if not field.is_repeated and value not in self.donors[kind_of(field)]:
                        self.donors[kind_of(field)].append(value)

    def __call__(self, request):
        copy = type(request)()
        copy.CopyFrom(request)
        for _ in range(self.random.choice([1, 1, 2, 2, 3])):
            message = self.random.choice(list(messages_in(copy)))
            if self.random.random() < 0.5:
                self.graft(self.random.choice([copy, message]))
            else:
                spoil_one_field(message, self.random, depth=3)
        return copy

    def graft(self, message):
        fields = [each for each in message.DESCRIPTOR.fields if not each.is_repeated]
        if fields := [each for each in fields if self.donors[kind_of(each)]]:
            [field] = self.random.choices(fields, [len(self.donors[kind_of(f)]) for f in fields])
            message.ClearField(field.name)
            value = self.random.choice(self.donors[kind_of(field)])
            message.MergeFrom(type(message)(**{field.name: value}))


def kind_of(field):
    return field.message_type or field.enum_type or (field.name, field.type)


def is_map(field):
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def messages_in(message):
    yield message
    for field, value in message.ListFields():
        if is_map(field):
            value = [value[key] for key in sorted(value)]
        if field.message_type:
            for child in value[:5] if field.is_repeated else [value]:
                yield from messages_in(child)


def spoil_one_field(message, random, depth):
    """Prefers the fields that are set, as their neighbours then get the request past checks."""
    fields = [*message.DESCRIPTOR.fields, *[field for field, _ in message.ListFields()] * 2]
    if not fields or not depth:
        return
    field = random.choice(fields)
    current = getattr(message, field.name)
    if random.random() < 0.1 or is_map(field):
        message.ClearField(field.name)
    elif field.is_repeated:
        spoil_list(current, field, random, depth)
    elif field.message_type:
        current.SetInParent()
        spoil_one_field(current, random, depth - 1)
    else:
        setattr(message, field.name, odd_value(field, current, random))


def spoil_list(values, field, random, depth):
    position, choice = random.randrange(len(values) or 1), random.random()
    if values and choice < 0.2:
        del values[position]
    elif values and choice < 0.3:
        values.extend(values[position:])
    elif values and choice < 0.4:
        values.reverse()
    elif field.message_type:
        spoil_one_field(values.add(), random, depth - 1)
    elif values and choice < 0.9:
        values[position] = odd_value(field, values[position], random)
    else:
        values.append(odd_value(field, None, random))


def odd_value(field, current, random):
    if field.enum_type:
        return random.choice([*field.enum_type.values_by_number, -1, 99])
    if field.type == Field.TYPE_BYTES:
        return (current or b"")[: random.randrange(len(current or b"") + 1)] + random.randbytes(2)
    if type(current) is int and 0 < current < 2**30 and random.random() < 0.4:
        return current + random.choice([-1, 1])
    return random.choice(VALUES[field.cpp_type])
