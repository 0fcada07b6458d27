.PHONY: package

package: all ## build a Debian package, in build/
	@packaging/build-deb $(BUILD)
