space_library(stream DIRECTORY stream USES common btrfs PACKAGES libzstd libsodium)
space_library(bucket DIRECTORY bucket USES common os aws stream PACKAGES pugixml)
space_library(parcel DIRECTORY parcel USES common os root btrfs sandbox policy gateway_state installation vmm
              snapshot stream)
space_tool(space-store USES common os root btrfs sandbox aws gateway_state template cli pipe driver stream
           bucket parcel)
