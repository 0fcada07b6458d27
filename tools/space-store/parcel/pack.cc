#include <algorithm>

#include "common/file.h"
#include "common/text.h"
#include "parcel/parcel.h"
#include "sandbox/drives.h"
#include "snapshot/capture.h"
#include "snapshot/snapshot.h"
#include "vmm/run_state.h"

namespace space {
namespace {

Layer stage_layer(const Root& root, const Volume& volume, const std::string& object) {
  if (!is_template(object)) verify_snapshot(volume, object);
  Staging copy = volume.stage(volume.object_path(object));
  return {layer_id(root, object, copy.path()), object, std::move(copy)};
}

// Stages each snapshot once, however many names it has.
class SnapshotChain {
 public:
  SnapshotChain(const Volume& volume, Parcel& parcel) : volume_(volume), parcel_(parcel) {}

  std::size_t add(const std::string& object) {
    const auto [place, is_new] = places_.try_emplace(object, parcel_.images.size());
    if (is_new) {
      verify_snapshot(volume_, object);
      parcel_.images.push_back(volume_.stage(volume_.object_path(object)));
      ++parcel_.passport.snapshots;
    }
    return place->second;
  }

 private:
  const Volume& volume_;
  Parcel& parcel_;
  std::map<std::string, std::size_t> places_;
};

void stage_images(Sandbox& sandbox, const Volume& volume, Parcel& parcel) {
  const Record& record = sandbox.record();
  if (record.machine.image_drive)
    throw Error(Exit::conflict, {}, "holds containers, which cannot leave the host of their engine");
  std::vector<std::pair<std::string, Checkpoint>> checkpoints(record.snapshots.checkpoints.begin(),
                                                              record.snapshots.checkpoints.end());
  std::ranges::stable_sort(checkpoints, {}, [](const auto& tagged) { return tagged.second.time; });
  SnapshotChain chain(volume, parcel);
  for (const auto& [tag, checkpoint] : checkpoints) {
    parcel.passport.checkpoints[tag] = {chain.add(checkpoint.snapshot), checkpoint.time};
  }
  if (record.state == State::stopped || record.state == State::failed) {
    parcel.images.push_back(volume.stage(volume.sandbox_path(record.id)));
    remove_all_but_drives(parcel.images.back().path());
    remove_file(cat(parcel.images.back().path(), '/', kModulesFile));  // a boot brings its own
    return;
  }
  // So that the disk is of use alone too, on a host that cannot load the memory.
  flush_guest(sandbox);
  parcel.passport.resume = chain.add(snapshot_of(sandbox, volume, "exported"));
}

}  // namespace

std::vector<Layer> stage_layers(const Sandbox& sandbox, const Volume& volume) {
  const Record& record = sandbox.record();
  const std::string& base = record.snapshots.base;
  std::vector<Layer> layers;
  layers.push_back(stage_layer(sandbox.root(), volume, record.template_object()));
  if (!base.empty() && base != record.template_object())
    layers.push_back(stage_layer(sandbox.root(), volume, base));
  return layers;
}

Parcel pack(Sandbox& sandbox, const Volume& volume) {
  const Record& record = sandbox.record();
  if (record.name.empty()) throw Error(Exit::conflict, record.id, "is an entry of a warm pool");
  if (record.state == State::created) throw wrong_state(record, "exported");
  Parcel parcel{.passport = {record}, .has_base = !record.snapshots.base.empty()};
  // What the other side would refuse must not be sent, least of all by a push, which gives the original up.
  Passport::from_json(Json::parse(parcel.passport.to_json().dump(), record.name));
  stage_images(sandbox, volume, parcel);
  parcel.belongings = gather_belongings(sandbox);
  parcel.layers = stage_layers(sandbox, volume);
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
