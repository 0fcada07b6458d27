#include <algorithm>

#include "machine/capture.h"
#include "machine/run_state.h"
#include "machine/snapshot.h"
#include "space-store/parcel/parcel.h"

namespace space {
namespace {

Layer stage_layer(const Root& root, const Store& store, const std::string& object) {
  if (!is_template(object)) verify_snapshot(store, object);
  Staging copy = store.stage(store.object_path(object));
  return {layer_id(root, object, copy.path()), object, std::move(copy)};
}

// Stages each snapshot once, however many names it has.
class SnapshotChain {
 public:
  SnapshotChain(const Store& store, Parcel& parcel) : store_(store), parcel_(parcel) {}

  std::size_t add(const std::string& object) {
    const auto [place, is_new] = places_.try_emplace(object, parcel_.images.size());
    if (is_new) {
      verify_snapshot(store_, object);
      parcel_.images.push_back(store_.stage(store_.object_path(object)));
      ++parcel_.passport.snapshots;
    }
    return place->second;
  }

 private:
  const Store& store_;
  Parcel& parcel_;
  std::map<std::string, std::size_t> places_;
};

void stage_images(Sandbox& sandbox, const Store& store, Parcel& parcel) {
  const Record& record = sandbox.record();
  std::vector<std::pair<std::string, Checkpoint>> checkpoints(record.snapshots.checkpoints.begin(),
                                                              record.snapshots.checkpoints.end());
  std::ranges::stable_sort(checkpoints, {}, [](const auto& tagged) { return tagged.second.time; });
  SnapshotChain chain(store, parcel);
  for (const auto& [tag, checkpoint] : checkpoints) {
    parcel.passport.checkpoints[tag] = {chain.add(checkpoint.snapshot), checkpoint.time};
  }
  if (record.state == State::stopped || record.state == State::failed) {
    parcel.images.push_back(store.stage(store.sandbox_path(record.id)));
    remove_all_but_disk(parcel.images.back().path());
    return;
  }
  // So that the disk is of use alone too, on a host that cannot load the memory.
  flush_guest(sandbox);
  parcel.passport.resume = chain.add(snapshot_of(sandbox, store, "exported"));
}

}  // namespace

Parcel pack(Sandbox& sandbox, const Store& store) {
  const Record& record = sandbox.record();
  if (record.name.empty()) throw Error(Exit::conflict, record.id, "is an entry of a warm pool");
  if (record.state == State::created) throw wrong_state(record, "exported");
  const std::string base = record.snapshots.base;
  Parcel parcel{.passport = {record}, .has_base = !base.empty()};
  // What the other side would refuse must not be sent, least of all by a push, which gives the original up.
  Passport::from_json(Json::parse(parcel.passport.to_json().dump(), record.name));
  stage_images(sandbox, store, parcel);
  parcel.belongings = gather_belongings(sandbox);
  parcel.layers.push_back(stage_layer(sandbox.root(), store, record.template_object()));
  if (parcel.has_base && base != record.template_object()) {
    parcel.layers.push_back(stage_layer(sandbox.root(), store, base));
  }
  return parcel;
}

std::string write_parcel(FrameWriter& out, const Parcel& parcel, const std::set<std::string>& known) {
  Json layers = Json::array();
  for (const Layer& layer : parcel.layers) {
    layers.push(Json::object({{"id", layer.id}, {"included", !known.contains(layer.id)}}));
  }
  out.write_document(Json::object({{"v", kStreamVersion},
                                   {"kind", "sandbox"},
                                   {"sandbox", parcel.passport.to_json()},
                                   {"layers", layers},
                                   {"has_base", parcel.has_base}}));
  std::optional<std::string> parent;
  for (const Layer& layer : parcel.layers) {
    if (!known.contains(layer.id)) write_image(out, layer.copy.path(), parent);
    parent = layer.copy.path();
  }
  for (const Staging& image : parcel.images) {
    write_image(out, image.path(), parent);
    parent = image.path();
  }
  write_belongings(out, parcel.belongings);
  return out.finish();
}

}  // namespace space
