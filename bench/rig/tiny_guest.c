// A guest for a KVM that cannot run Linux. It is nothing but a vsock that answers as an agent would, and does
// nothing that it is asked. So all of a create with it is the host's work.
#include <linux/virtio_ids.h>
#include <linux/virtio_mmio.h>
#include <linux/virtio_ring.h>
#include <linux/virtio_vsock.h>

enum { kSlots = 4, kPage = 4096, kReceive = 0, kSend = 1, kEvents = 2, kHello = 1, kDone = 2, kStart = 20, kExit = 33 };

struct Packet {
  struct virtio_vsock_hdr head;
  __u16 type;  // of the agent's protocol
  __u8 rest[kPage];
} __attribute__((packed));

static volatile struct Queue {
  struct vring_desc descriptors[kSlots];
  __u16 offered[2 + kSlots + 2];
  __u16 used[2 + 4 * kSlots + 2];
} __attribute__((aligned(16))) queues[3];
static volatile struct Packet packets[3];
static volatile __u32* device;
static __u64 pages[kPage / 8] __attribute__((aligned(kPage)));

static void set(int field, __u32 value) { device[field / 4] = value; }

// Each queue has one buffer.
static void offer(int number) {
  ++queues[number].offered[1];
  set(VIRTIO_MMIO_QUEUE_NOTIFY, number);
}

static int is_back(int number) { return queues[number].used[1] == queues[number].offered[1]; }

static void set_up_queue(int number) {
  volatile struct Queue* queue = &queues[number];
  const __u16 written = number == kSend ? 0 : VRING_DESC_F_WRITE;
  queue->descriptors[0].addr = (__u64)&packets[number];
  queue->descriptors[0].len = sizeof packets[number];
  queue->descriptors[0].flags = written;
  set(VIRTIO_MMIO_QUEUE_SEL, number);
  set(VIRTIO_MMIO_QUEUE_NUM, kSlots);
  set(VIRTIO_MMIO_QUEUE_DESC_LOW, (__u64)queue->descriptors);
  set(VIRTIO_MMIO_QUEUE_AVAIL_LOW, (__u64)queue->offered);
  set(VIRTIO_MMIO_QUEUE_USED_LOW, (__u64)queue->used);
  set(VIRTIO_MMIO_QUEUE_READY, 1);
}

// Firecracker's page tables cover only the first gigabyte, and its devices are at the third.
static void set_up_device(void) {
  const __u64 devices = 3UL << 30;
  pages[0] = devices | 0x83;
  *(volatile __u64*)(0xa000 + 3 * 8) = (__u64)pages | 3;
  for (device = (__u32*)(devices + kPage); device[VIRTIO_MMIO_DEVICE_ID / 4] != VIRTIO_ID_VSOCK;) device += kPage / 4;
  set(VIRTIO_MMIO_STATUS, 1);
  set(VIRTIO_MMIO_STATUS, 3);
  set(VIRTIO_MMIO_DRIVER_FEATURES_SEL, 1);
  set(VIRTIO_MMIO_DRIVER_FEATURES, 1);
  set(VIRTIO_MMIO_STATUS, 11);
  for (int number = 0; number < 3; ++number) set_up_queue(number);
  set(VIRTIO_MMIO_STATUS, 15);
}

static void answer(volatile const struct Packet* in) {
  volatile struct Packet* out = &packets[kSend];
  const int has_data = in->head.op == VIRTIO_VSOCK_OP_RW;
  if (!has_data && in->head.op != VIRTIO_VSOCK_OP_REQUEST && in->head.op != VIRTIO_VSOCK_OP_SHUTDOWN) return;
  out->head.src_cid = in->head.dst_cid;
  out->head.dst_cid = in->head.src_cid;
  out->head.src_port = in->head.dst_port;
  out->head.dst_port = in->head.src_port;
  out->head.type = VIRTIO_VSOCK_TYPE_STREAM;
  out->head.buf_alloc = 1 << 20;
  out->head.op = has_data ? VIRTIO_VSOCK_OP_RW : in->head.op == VIRTIO_VSOCK_OP_REQUEST ? VIRTIO_VSOCK_OP_RESPONSE : VIRTIO_VSOCK_OP_RST;
  // A hello is answered with itself, and all else with a frame without fields.
  const int echoes = has_data && in->type == kHello;
  out->head.len = echoes ? in->head.len : has_data ? 6 : 0;
  out->type = echoes ? kHello : in->type == kStart ? kExit : kDone;
  for (int at = 0; at < 3; ++at) ((volatile __u64*)out->rest)[at] = echoes ? ((volatile const __u64*)in->rest)[at] : 0;
  offer(kSend);
  while (!is_back(kSend)) continue;
}

void run(void) {
  set_up_device();
  offer(kReceive);
  offer(kEvents);
  for (;;) {
    if (is_back(kEvents)) offer(kEvents);
    if (!is_back(kReceive)) continue;
    answer(&packets[kReceive]);
    offer(kReceive);
  }
}
