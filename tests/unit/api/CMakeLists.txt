space_unit_test(unit-api USES common os http1 transport root sandbox policy agent_wire api_wire client
                api_front)
