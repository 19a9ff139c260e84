/* How a network interface relates to the others, so that a total can count each byte once. */
#pragma once

/* Ordered from the outside in. The total is the sum over the first kind that the namespace has. */
typedef enum {
    INTERFACE_HARDWARE,
    INTERFACE_UPLINK,  /* a virtual link to another namespace, such as a container's veth */
    INTERFACE_PORT,    /* the same, as a member of a bridge or a bond */
    INTERFACE_TUNNEL,  /* also a bridge without ports, and whatever else is virtual */
    INTERFACE_LAYERED, /* its bytes show again on an interface that it is tied to */
    INTERFACE_LOOPBACK,
} InterfaceKind;

/* Asks /sys/class/net. An interface that is not listed there is taken for an uplink. */
InterfaceKind interface_kind(const char *name);
