<!DOCTYPE qgis>
<!-- Displacement arrows: blue sank, red rose, black stayed level, and grey is within its error bars. -->
<qgis version="3.38" styleCategories="Symbology">
  <renderer-v2 type="RuleRenderer">
    <rules key="all">
      <rule key="down" symbol="0" label="moved, and sank" filter="significant = 1 AND dz_m &lt; -lod95_z_m"/>
      <rule key="up" symbol="1" label="moved, and rose" filter="significant = 1 AND dz_m &gt; lod95_z_m"/>
      <rule key="level" symbol="2" label="moved" filter="significant = 1 AND abs(dz_m) &lt;= lod95_z_m"/>
      <rule key="still" symbol="3" label="no detectable movement" filter="significant = 0"/>
    </rules>
    <symbols>
      <symbol name="0" type="line">
        <layer class="MarkerLine">
          <Option type="Map"><Option type="QString" name="placements" value="FirstVertex"/><Option type="QString" name="rotate" value="1"/></Option>
          <symbol name="@0@0" type="marker">
            <layer class="SimpleMarker"><Option type="Map"><Option type="QString" name="outline_style" value="no"/><Option type="QString" name="name" value="circle"/><Option type="QString" name="color" value="33,102,172,255"/><Option type="QString" name="size" value="1.1"/></Option></layer>
          </symbol>
        </layer>
        <layer class="SimpleLine"><Option type="Map"><Option type="QString" name="line_color" value="33,102,172,255"/><Option type="QString" name="line_width" value="0.35"/></Option></layer>
        <layer class="MarkerLine">
          <Option type="Map"><Option type="QString" name="placements" value="LastVertex"/><Option type="QString" name="rotate" value="1"/></Option>
          <symbol name="@0@2" type="marker">
            <layer class="SimpleMarker"><Option type="Map"><Option type="QString" name="outline_style" value="no"/><Option type="QString" name="name" value="filled_arrowhead"/><Option type="QString" name="color" value="33,102,172,255"/><Option type="QString" name="size" value="3"/></Option></layer>
          </symbol>
        </layer>
      </symbol>
      <symbol name="1" type="line">
        <layer class="MarkerLine">
          <Option type="Map"><Option type="QString" name="placements" value="FirstVertex"/><Option type="QString" name="rotate" value="1"/></Option>
          <symbol name="@1@0" type="marker">
            <layer class="SimpleMarker"><Option type="Map"><Option type="QString" name="outline_style" value="no"/><Option type="QString" name="name" value="circle"/><Option type="QString" name="color" value="178,24,43,255"/><Option type="QString" name="size" value="1.1"/></Option></layer>
          </symbol>
        </layer>
        <layer class="SimpleLine"><Option type="Map"><Option type="QString" name="line_color" value="178,24,43,255"/><Option type="QString" name="line_width" value="0.35"/></Option></layer>
        <layer class="MarkerLine">
          <Option type="Map"><Option type="QString" name="placements" value="LastVertex"/><Option type="QString" name="rotate" value="1"/></Option>
          <symbol name="@1@2" type="marker">
            <layer class="SimpleMarker"><Option type="Map"><Option type="QString" name="outline_style" value="no"/><Option type="QString" name="name" value="filled_arrowhead"/><Option type="QString" name="color" value="178,24,43,255"/><Option type="QString" name="size" value="3"/></Option></layer>
          </symbol>
        </layer>
      </symbol>
      <symbol name="2" type="line">
        <layer class="MarkerLine">
          <Option type="Map"><Option type="QString" name="placements" value="FirstVertex"/><Option type="QString" name="rotate" value="1"/></Option>
          <symbol name="@2@0" type="marker">
            <layer class="SimpleMarker"><Option type="Map"><Option type="QString" name="outline_style" value="no"/><Option type="QString" name="name" value="circle"/><Option type="QString" name="color" value="20,20,20,255"/><Option type="QString" name="size" value="1.1"/></Option></layer>
          </symbol>
        </layer>
        <layer class="SimpleLine"><Option type="Map"><Option type="QString" name="line_color" value="20,20,20,255"/><Option type="QString" name="line_width" value="0.35"/></Option></layer>
        <layer class="MarkerLine">
          <Option type="Map"><Option type="QString" name="placements" value="LastVertex"/><Option type="QString" name="rotate" value="1"/></Option>
          <symbol name="@2@2" type="marker">
            <layer class="SimpleMarker"><Option type="Map"><Option type="QString" name="outline_style" value="no"/><Option type="QString" name="name" value="filled_arrowhead"/><Option type="QString" name="color" value="20,20,20,255"/><Option type="QString" name="size" value="3"/></Option></layer>
          </symbol>
        </layer>
      </symbol>
      <symbol name="3" type="line">
        <layer class="MarkerLine">
          <Option type="Map"><Option type="QString" name="placements" value="FirstVertex"/><Option type="QString" name="rotate" value="1"/></Option>
          <symbol name="@3@0" type="marker">
            <layer class="SimpleMarker"><Option type="Map"><Option type="QString" name="outline_style" value="no"/><Option type="QString" name="name" value="circle"/><Option type="QString" name="color" value="170,170,170,255"/><Option type="QString" name="size" value="0.8"/></Option></layer>
          </symbol>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
