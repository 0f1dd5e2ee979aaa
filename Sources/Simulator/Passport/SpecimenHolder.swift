import Bytes
import Passport

/// The made-up person to whom every virtual passport is issued.
struct SpecimenHolder {
    let options: PassportOptions

    /// DG1, DG2, DG11 and DG12.
    func files(number: String) -> LDSFiles {
        func checked(_ field: String) -> [UInt8] { Array(field.utf8) + [MRZ.checkDigit(of: Array(field.utf8))] }
        func text(_ tag: Int, _ text: String) -> TLV { TLV(tag, Array(text.utf8)) }
        func date(_ tag: Int, _ digits: StaticString) -> TLV {
            options.has(.packedDates) ? TLV(tag, Hex.literal(digits)) : text(tag, digits.description)
        }
        func group(_ tag: Int, _ objects: TLV...) -> [UInt8] {
            TLV(tag, containing: [TLV(0x5C, objects.flatMap(\.tag.shortestBytes))] + objects).encoded
        }
        let fields = [
            checked(number), checked("900101"), checked(options.hasExpired ? "201231" : "791231"),
            checked("<<<<<<<<<<<<<<"),
        ]
        var zone = Array("P<UTOSPECIMEN<<VIRTUAL<<<<<<<<<<<<<<<<<<<<<<".utf8) + fields[0] + "UTO".utf8
        zone += fields[1] + "F".utf8 + fields[2] + fields[3] + [MRZ.checkDigit(of: Array(fields.joined()))]

        // Lengths take more bytes as they grow, so the padding is found in two rounds.
        var portrait = faceGroup(padding: 0)
        var padding = 0
        for _ in 0..<2 where options.portraitGroupSize > 0 {
            padding = max(0, padding + options.portraitGroupSize - portrait.count)
            portrait = faceGroup(padding: padding)
        }
        return [
            .dataGroup(1): TLV(0x61, containing: [TLV(0x5F1F, zone)]).encoded,
            .dataGroup(2): portrait,
            .dataGroup(11): group(
                0x6B, text(0x5F0E, "SPECIMEN<<VIRTUAL"), date(0x5F2B, "19900101"), text(0x5F11, "UTOPIA")),
            .dataGroup(12): group(0x6C, text(0x5F19, "CARDPIPE SIMULATOR"), date(0x5F26, "20200101")),
        ]
    }

    /// DG2 with one face, in the encoding of ISO 19794-5.
    private func faceGroup(padding: Int) -> [UInt8] {
        let isJPEG = options.portrait == .jpeg
        let image = isJPEG ? Silhouette.jpeg(padding: padding) : Silhouette.jpeg2000(padding: padding)
        let length = 32 + image.count + (options.has(.faceLengthOff) ? 8 : 0)
        var record =
            Array("FAC\u{0}010\u{0}".utf8) + (14 + length).bigEndianBytes(4) + [0, 1] + length.bigEndianBytes(4)
        record +=
            Array(repeating: 0, count: 16) + [1, isJPEG ? 0 : 1] + Silhouette.width.bigEndianBytes(2)
            + Silhouette.height.bigEndianBytes(2)
        record += [3, 2, 0, 0, 0, 0] + image
        let header = TLV(0xA1, containing: [TLV(0x87, [1, 1]), TLV(0x88, [0, 8])])
        return TLV(
            0x75,
            containing: [
                TLV(0x7F61, containing: [.integer(1), TLV(0x7F60, containing: [header, TLV(0x5F2E, record)])])
            ]
        ).encoded
    }
}
